/*
 * drilltop's side of a preloaded library, which --heap and --calls both use.
 *
 * The *server* puts the library into the command's environment and listens on a socket. Each
 * process that loads the library *attaches* as a *client*, by sending the memory that it will write
 * its data to. drilltop/preload/shared.h has the protocol. One thread at a time uses a server.
 */
#pragma once

#include "../tasks/registry.h"
#include "attach_socket.h"
#include "drilltop/capture/sink.h"
#include "drilltop/image/image.h"

typedef enum {
    CLIENT_RUNS,
    CLIENT_ENDED,    /* by exit, crash or signal */
    CLIENT_REPLACED, /* by an exec */
} ClientState;

typedef struct {
    Image *image; /* NULL until a frame refers to it */
    uint64_t displacement;
} ClientModule;

/* One program in one process: a fork and an exec each make a new client. */
typedef struct {
    SharedHeader *shared; /* untrusted; it changes for as long as the client runs */
    int32_t pid;
    ClientState state;
    char name[SHARED_NAME_BYTES + 1];
    void *user; /* for the collector; NULL at first */

    /* For server.c and frames.c. */
    int pid_fd;
    Task *task; /* of its first thread */
    uint64_t program_inode;
    bool program_changed;
    GArray *modules; /* of ClientModule, by a code's module number */
    bool has_space;
} PreloadClient;

typedef struct {
    const char *feature;  /* "heap": the option, and the end of the library's name */
    const char *variable; /* as in LinkOptions */
    size_t body_bytes;
    Registry *registry; /* must outlive the server */
} PreloadOptions;

typedef struct {
    PreloadOptions options;
    AttachSocket attach_socket;
    int epoll_fd; /* readable when a process has attached or ended */
    GPtrArray *clients;
    bool any_attached;
    uint64_t checked_ns;
} PreloadServer;

/*
 * Call it before the command is forked. It refuses a program that cannot take the library, and
 * extends `environment`, which is as g_environ_setenv() takes it. The options' texts are kept.
 */
PreloadServer *server_new(const PreloadOptions *options, const char *program, char ***environment,
                          GError **error);
/* Tells the remaining clients to stop recording. */
void server_free(PreloadServer *server);

/*
 * Accepts new clients and finds those that have ended. Read a client's memory after this, so that
 * one that has ended is read in full.
 */
void server_update(PreloadServer *server, Sink *sink);
/* In the order in which they attached. NULL past the last. */
PreloadClient *server_client(const PreloadServer *server, uint32_t index);
/* Frees the client, which moves the later ones down. */
void server_remove_client(PreloadServer *server, PreloadClient *client);
/* Call at the end. Returns whether any process attached, and warns if none did. */
bool server_check_attached(const PreloadServer *server, Sink *sink);

/* A Task with a new serial. It borrows from the client and from `thread_name`. */
Task server_new_task(PreloadServer *server, const PreloadClient *client, int32_t tid,
                     const char *thread_name);
