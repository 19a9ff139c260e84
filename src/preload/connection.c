/* System calls are made through syscall(), because libc's wrappers are cancellation points. */
#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define SEND_TIMEOUT_S 2
#define MAX_PID_DIGITS 10

enum {
    CONNECTION_NEW,
    CONNECTION_ATTACHING,
    CONNECTION_DONE,
};

/* The state that a forked child inherits. It is global because libc's functions take no context. */
static struct {
    Connection *connection;
    SharedHeader *shared;
    size_t shared_bytes;
    uint32_t generation;
    char socket_name[SHARED_KEY_BYTES];
    char secret[SHARED_KEY_BYTES];
    char reader_path[32]; /* exists while drilltop runs */
} inherited;

uint64_t monotonic_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int32_t current_thread_id(void)
{
    return (int32_t)syscall(SYS_gettid);
}

void current_thread_name(char name[SHARED_NAME_BYTES])
{
    syscall(SYS_prctl, PR_GET_NAME, name);
}

bool connection_reader_seems_dead(void)
{
    const int errnum = errno;
    const bool dead =
        syscall(SYS_faccessat, AT_FDCWD, inherited.reader_path, F_OK) != 0 && errno == ENOENT;
    errno = errnum;
    return dead;
}

static bool size_memory_file(long fd)
{
    /* The limit on file sizes covers memory files too, and enforces itself with a signal. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < inherited.shared_bytes) {
        errno = EFBIG;
        return false;
    }
    return syscall(SYS_ftruncate, fd, inherited.shared_bytes) == 0 &&
           syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

/* NULL with errno set. */
static SharedHeader *map_memory_file(long fd)
{
    if (fd < 0 || !size_memory_file(fd))
        return NULL;
    /* A preloaded allocator may wrap mmap, and may be in the middle of a fork. */
    SharedHeader *shared = (SharedHeader *)syscall(SYS_mmap, NULL, inherited.shared_bytes,
                                                   PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
    if (shared == MAP_FAILED)
        return NULL;
    syscall(SYS_madvise, shared, inherited.shared_bytes, MADV_DONTDUMP);
    shared->start_ns = monotonic_now_ns();
    current_thread_name(shared->process_name);
    return shared;
}

static bool send_hello(long socket_fd, int memory_fd, int error)
{
    SharedHello hello = {.version = SHARED_VERSION, .error = error};
    memcpy(hello.secret, inherited.secret, sizeof hello.secret);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, inherited.socket_name, SHARED_KEY_BYTES);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory_fd)] = {0};
    struct msghdr message = {
        .msg_name = &address,
        .msg_namelen = offsetof(struct sockaddr_un, sun_path) + 1 + SHARED_KEY_BYTES,
        .msg_iov = &(struct iovec){&hello, sizeof hello},
        .msg_iovlen = 1,
    };
    if (error == 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(sizeof memory_fd);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &memory_fd, sizeof memory_fd);
    }
    const struct timeval timeout = {.tv_sec = SEND_TIMEOUT_S};
    syscall(SYS_setsockopt, socket_fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    return TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, socket_fd, &message, MSG_NOSIGNAL)) >= 0;
}

static void unmap_shared(void)
{
    if (inherited.shared != NULL)
        syscall(SYS_munmap, inherited.shared, inherited.shared_bytes);
    inherited.shared = NULL;
}

static void create_and_send_memory(void)
{
    const long socket_fd = syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (socket_fd < 0)
        return;
    const long memory_fd = syscall(SYS_memfd_create, "drilltop", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    inherited.shared = map_memory_file(memory_fd);
    if (!send_hello(socket_fd, (int)memory_fd, inherited.shared != NULL ? 0 : errno))
        unmap_shared();
    if (memory_fd >= 0)
        syscall(SYS_close, memory_fd);
    syscall(SYS_close, socket_fd);
}

SharedHeader *connection_attach(Connection *connection)
{
    uint32_t state = CONNECTION_NEW;
    if (atomic_load(&connection->state) != CONNECTION_NEW ||
        !atomic_compare_exchange_strong(&connection->state, &state, CONNECTION_ATTACHING))
        return atomic_load(&connection->shared);
    const int errnum = errno;
    unmap_shared();
    create_and_send_memory();
    connection->generation = ++inherited.generation;
    atomic_store(&connection->shared, inherited.shared);
    atomic_store(&connection->state, CONNECTION_DONE);
    errno = errnum;
    return inherited.shared;
}

/* Attaches right after fork(): by its first allocation the child may have threads or a sandbox. */
static void attach_child(void)
{
    connection_attach(inherited.connection);
}

static Connection *map_connection(size_t scratch_bytes)
{
    const size_t size_bytes = sizeof(Connection) + scratch_bytes;
    Connection *connection = (Connection *)syscall(
        SYS_mmap, NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    return connection != MAP_FAILED &&
                   syscall(SYS_madvise, connection, size_bytes, MADV_WIPEONFORK) == 0
               ? connection
               : NULL;
}

/* Not getenv(): bash has one of its own, which does not work this early. */
static const char *find_variable(const char *name)
{
    const size_t length = strlen(name);
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return "";
}

Connection *connection_open(const char *variable, size_t body_bytes, size_t scratch_bytes)
{
    const char *value = find_variable(variable);
    const size_t keys_bytes = (size_t)2 * SHARED_KEY_BYTES;
    if (strlen(value) <= keys_bytes || strlen(value) > keys_bytes + MAX_PID_DIGITS)
        return NULL;
    memcpy(inherited.socket_name, value, SHARED_KEY_BYTES);
    memcpy(inherited.secret, value + SHARED_KEY_BYTES, SHARED_KEY_BYTES);
    /* Unlike the folder itself, this link is gone while the process is a zombie. */
    stpcpy(stpcpy(stpcpy(inherited.reader_path, "/proc/"), value + keys_bytes), "/root");
    inherited.shared_bytes = sizeof(SharedHeader) + body_bytes;

    const int errnum = errno;
    inherited.connection = map_connection(scratch_bytes);
    if (inherited.connection != NULL && connection_attach(inherited.connection) != NULL)
        pthread_atfork(NULL, NULL, attach_child);
    errno = errnum;
    return inherited.shared != NULL ? inherited.connection : NULL;
}

__attribute__((destructor)) static void note_exit(void)
{
    SharedHeader *shared =
        inherited.connection != NULL ? atomic_load(&inherited.connection->shared) : NULL;
    if (shared != NULL)
        atomic_store(&shared->exit_ns, monotonic_now_ns());
}
