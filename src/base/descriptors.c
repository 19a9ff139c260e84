#include "drilltop/base/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* About what the threads open for a moment, all at once. */
#define SPARE_DESCRIPTORS 8

bool descriptors_are_short(void)
{
    const int lowest_free = open("/", O_PATH | O_CLOEXEC);
    if (lowest_free < 0)
        return true;
    close(lowest_free);
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)lowest_free + SPARE_DESCRIPTORS > limit.rlim_cur;
}
