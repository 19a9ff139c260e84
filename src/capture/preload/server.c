#include "server.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../tasks/procfs.h"
#include "drilltop/base/error.h"
#include "launch.h"
#include "program.h"

#define MAX_CLIENTS 16384
#define PROGRAM_CHECK_NS (500 * NS_PER_MS)

static size_t shared_bytes(const PreloadServer *server)
{
    return sizeof(SharedHeader) + server->options.body_bytes;
}

PreloadServer *server_new(const PreloadOptions *options, const char *program, char ***environment,
                          GError **error)
{
    if (!program_check_preloading(options->feature, program, error) ||
        !launch_add_library(options->feature, environment, error))
        return NULL;
    PreloadServer *server = g_new0(PreloadServer, 1);
    server->options = *options;
    server->clients = g_ptr_array_new();
    server->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    if (!attach_socket_open(&server->attach_socket, error) ||
        (epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, server->attach_socket.fd, &event) != 0 &&
         !error_set_errno(error, errno, "cannot watch the command"))) {
        server_free(server);
        return NULL;
    }
    g_autofree char *address = attach_socket_address(&server->attach_socket);
    *environment = g_environ_setenv(*environment, options->variable, address, true);
    return server;
}

void server_free(PreloadServer *server)
{
    /* Processes that are still waiting to be accepted are told to stop too. */
    shutdown(server->attach_socket.fd, SHUT_RD);
    for (AttachRequest request;
         attach_socket_receive(&server->attach_socket, shared_bytes(server), &request);) {
        if (request.shared == NULL)
            continue;
        atomic_store(&request.shared->closed, 1);
        munmap(request.shared, shared_bytes(server));
    }
    while (server->clients->len > 0)
        server_remove_client(server, server_client(server, 0));
    g_ptr_array_unref(server->clients);
    close(server->attach_socket.fd);
    close(server->epoll_fd);
    g_free(server);
}

PreloadClient *server_client(const PreloadServer *server, uint32_t index)
{
    return index < server->clients->len ? server->clients->pdata[index] : NULL;
}

static void set_ended(PreloadClient *client, ClientState state)
{
    if (client->pid_fd >= 0)
        close(client->pid_fd);
    client->pid_fd = -1;
    client->state = state;
}

void server_remove_client(PreloadServer *server, PreloadClient *client)
{
    g_ptr_array_remove(server->clients, client);
    set_ended(client, CLIENT_ENDED);
    atomic_store(&client->shared->closed, 1);
    munmap(client->shared, shared_bytes(server));
    g_array_unref(client->modules);
    g_free(client->task);
    g_free(client);
}

static void clear_module(void *module)
{
    g_clear_pointer(&((ClientModule *)module)->image, image_unref);
}

/* 0 where we may not see it. */
static uint64_t program_inode(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Returns 0, or the errno that says why it cannot be followed. */
static int add_client(PreloadServer *server, const AttachRequest *request)
{
    const int pid_fd = (int)syscall(SYS_pidfd_open, request->pid, 0);
    const int errnum = server->clients->len >= MAX_CLIENTS ? EMFILE : pid_fd < 0 ? errno : 0;
    uint64_t start_ns = request->shared->start_ns;
    PreloadClient *other;
    for (uint32_t i = 0; (other = server_client(server, i)) != NULL; i++) {
        if (other->pid != request->pid || other->state == CLIENT_REPLACED)
            continue;
        set_ended(other, CLIENT_REPLACED);
        start_ns = other->task->start_ns;
    }

    PreloadClient *client = g_new(PreloadClient, 1);
    *client = (PreloadClient){
        .shared = request->shared,
        .pid = request->pid,
        .state = pid_fd < 0 ? CLIENT_ENDED : CLIENT_RUNS,
        .pid_fd = pid_fd,
        .task = registry_read_task(server->options.registry, request->pid, request->pid, NULL,
                                   start_ns),
        .program_inode = program_inode(request->pid),
        .modules = g_array_new(false, true, sizeof(ClientModule)),
    };
    memcpy(client->name, client->shared->process_name, SHARED_NAME_BYTES);
    g_array_set_clear_func(client->modules, clear_module);
    g_ptr_array_add(server->clients, client);
    if (errnum == EMFILE || errnum == ENFILE) {
        server_remove_client(server, client);
        return errnum;
    }
    epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, pid_fd, &(struct epoll_event){EPOLLIN, {client}});
    return 0;
}

static void accept_clients(PreloadServer *server, Sink *sink)
{
    AttachRequest request;
    for (uint32_t i = 0; i < MAX_CLIENTS && attach_socket_receive(&server->attach_socket,
                                                                  shared_bytes(server), &request);
         i++) {
        server->any_attached = true;
        const int errnum = request.error != 0 ? request.error : add_client(server, &request);
        if (errnum == 0)
            continue;
        sink_warn(
            sink,
            "--%s leaves out some processes, which could not share memory with drilltop (%s); %s.",
            server->options.feature, g_strerror(errnum),
            errnum == EPROTO ? "the preloaded library is from another build, so install again"
                             : "raise `ulimit -f`, `-n` or `-v`");
    }
}

static void find_ended_clients(PreloadServer *server)
{
    struct epoll_event events[64];
    for (int count = G_N_ELEMENTS(events); count == G_N_ELEMENTS(events);) {
        count = epoll_wait(server->epoll_fd, events, G_N_ELEMENTS(events), 0);
        for (int i = 0; i < count; i++)
            if (events[i].data.ptr != NULL)
                set_ended(events[i].data.ptr, CLIENT_ENDED);
    }
}

/* After an exec the process attaches again, unless the new program does not load the library. */
static void check_program(const PreloadServer *server, PreloadClient *client, Sink *sink)
{
    const uint64_t inode = program_inode(client->pid);
    if (inode == 0 || client->program_inode == 0 || inode == client->program_inode)
        return;
    /* It may still be loading, so it gets until the next check. */
    if (!client->program_changed) {
        client->program_changed = true;
        return;
    }
    ProcStat stat = {.name = "a program"};
    procfs_stat("/proc", client->pid, client->pid, &stat);
    sink_warn(
        sink,
        "--%s leaves out %s, which %s started: it is static or setuid, or its environment was "
        "cleared. Give it to drilltop as the command to find out which.",
        server->options.feature, stat.name, client->name);
    client->program_inode = 0;
}

void server_update(PreloadServer *server, Sink *sink)
{
    /* In this order, so that a client that ended before another attached is known to have ended. */
    accept_clients(server, sink);
    find_ended_clients(server);
    if (clock_now_ns() < server->checked_ns + PROGRAM_CHECK_NS)
        return;
    server->checked_ns = clock_now_ns();
    PreloadClient *client;
    for (uint32_t i = 0; (client = server_client(server, i)) != NULL; i++)
        if (client->state == CLIENT_RUNS)
            check_program(server, client, sink);
}

bool server_check_attached(const PreloadServer *server, Sink *sink)
{
    if (server->any_attached)
        return true;
    sink_warn(sink,
              "--%s saw nothing: the command did not load the preloaded library. It has "
              "to be linked dynamically against glibc 2.35 or later, and not be setuid.",
              server->options.feature);
    return false;
}

Task server_new_task(PreloadServer *server, const PreloadClient *client, int32_t tid,
                     const char *thread_name)
{
    Task task = *client->task;
    task.tid = tid;
    task.process_name = client->name;
    task.thread_name = thread_name;
    return registry_new_task(server->options.registry, task);
}
