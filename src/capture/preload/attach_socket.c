#include "attach_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "drilltop/base/error.h"

#define MAX_DROPPED_AT_ONCE 64

bool attach_socket_open(AttachSocket *attach_socket, GError **error)
{
    uint64_t keys[2];
    attach_socket->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (attach_socket->fd < 0 || getrandom(keys, sizeof keys, 0) != sizeof keys)
        return error_set_errno(error, errno, "cannot make a socket for the command");
    g_snprintf(attach_socket->name, sizeof attach_socket->name, "%016" PRIx64, keys[0]);
    g_snprintf(attach_socket->secret, sizeof attach_socket->secret, "%016" PRIx64, keys[1]);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, attach_socket->name, SHARED_KEY_BYTES);
    const socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 + SHARED_KEY_BYTES;
    return (setsockopt(attach_socket->fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
            bind(attach_socket->fd, (const struct sockaddr *)&address, length) == 0) ||
           error_set_errno(error, errno, "cannot make a socket for the command");
}

char *attach_socket_address(const AttachSocket *attach_socket)
{
    return g_strdup_printf("%s%s%d", attach_socket->name, attach_socket->secret, getpid());
}

/* Keeps the first descriptor, and closes any others. */
static void read_control(struct msghdr *message, int32_t *pid, int *memory_fd)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part != NULL;
         part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_type == SCM_CREDENTIALS) {
            struct ucred sender;
            memcpy(&sender, CMSG_DATA(part), sizeof sender);
            *pid = sender.pid;
        }
        for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
             at += sizeof(int)) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            if (*memory_fd < 0)
                *memory_fd = fd;
            else
                close(fd);
        }
    }
}

/* Reading a file that has shrunk, or huge pages that have run out, would raise SIGBUS. */
static bool is_safe_to_map(int fd, size_t size_bytes)
{
    const int seals = fcntl(fd, F_GET_SEALS);
    struct stat status;
    struct statfs system;
    return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(fd, &status) == 0 &&
           (uint64_t)status.st_size == size_bytes && fstatfs(fd, &system) == 0 &&
           system.f_type == TMPFS_MAGIC;
}

static void map_memory(const SharedHello *hello, int memory_fd, size_t shared_bytes,
                       AttachRequest *request)
{
    if (hello->error != 0 || memory_fd < 0) {
        request->error = hello->error != 0 ? hello->error : EMFILE;
    } else if (hello->version != SHARED_VERSION || !is_safe_to_map(memory_fd, shared_bytes)) {
        request->error = EPROTO;
    } else {
        void *memory = mmap(NULL, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
        request->shared = memory != MAP_FAILED ? memory : NULL;
        request->error = memory != MAP_FAILED ? 0 : errno;
    }
}

bool attach_socket_receive(const AttachSocket *attach_socket, size_t shared_bytes,
                           AttachRequest *request)
{
    for (int dropped = 0; dropped < MAX_DROPPED_AT_ONCE; dropped++) {
        SharedHello hello;
        _Alignas(struct cmsghdr) char
            control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
        struct msghdr message = {
            .msg_iov = &(struct iovec){&hello, sizeof hello},
            .msg_iovlen = 1,
            .msg_control = control,
            .msg_controllen = sizeof control,
        };
        const ssize_t size_bytes = recvmsg(attach_socket->fd, &message, MSG_CMSG_CLOEXEC);
        if (size_bytes < 0)
            return false;
        *request = (AttachRequest){0};
        int memory_fd = -1;
        read_control(&message, &request->pid, &memory_fd);
        const bool authentic = size_bytes == sizeof hello && request->pid > 0 &&
                               memcmp(hello.secret, attach_socket->secret, SHARED_KEY_BYTES) == 0;
        if (authentic)
            map_memory(&hello, memory_fd, shared_bytes, request);
        if (memory_fd >= 0)
            close(memory_fd);
        if (authentic)
            return true;
    }
    return false;
}
