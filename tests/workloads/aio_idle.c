/* Waits 0.6 s for asynchronous I/O with none submitted, as a database's idle I/O threads do. */
#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 1, &context) != 0)
        return 1;
    struct io_event event;
    for (int i = 0; i < 6; i++)
        if (syscall(SYS_io_getevents, context, 1, 1, &event, &(struct timespec){0, 100000000}) != 0)
            return 1;
    return 0;
}
