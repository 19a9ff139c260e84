/*
 * drilltop's side of a preloaded library, which --heap and --calls both use.
 *
 * The *server* puts the library into the command's environment and listens on a socket. Each
 * process that loads the library *attaches* as a *client*, by sending the memory that it will write
 * its data to. drilltop/preload/shared.h has the protocol. One thread at a time uses a server.
 */
#pragma once

#include "../tasks/registry.h"
#include "drilltop/capture/sink.h"
#include "drilltop/image/image.h"
#include "inlet.h"

typedef enum {
    GUEST_RUNS,
    GUEST_ENDED,    /* by exit, crash or signal */
    GUEST_REPLACED, /* by an exec */
} GuestFate;

typedef struct {
    Image *image; /* NULL until a frame refers to it */
    uint64_t displacement;
} GuestModule;

/* One program in one process: a fork and an exec each make a new client. */
typedef struct {
    SharedHeader *shared; /* untrusted; it changes for as long as the client runs */
    int32_t pid;
    GuestFate fate;
    char name[SHARED_NAME_BYTES + 1];
    void *user; /* for the collector; NULL at first */

    /* For server.c and frames.c. */
    int pid_fd;
    Task *task; /* of its first thread */
    uint64_t program_inode;
    bool program_changed;
    GArray *modules; /* of GuestModule, by a code's module number */
    bool has_space;
} Guest;

typedef struct {
    const char *feature;  /* "heap": the option, and the end of the library's name */
    const char *variable; /* as in LinkOptions */
    size_t body_bytes;
    Registry *registry; /* must outlive the server */
} HostOptions;

typedef struct {
    HostOptions options;
    Inlet inlet;
    int epoll_fd; /* readable when a process has attached or ended */
    GPtrArray *guests;
    bool attended;
    uint64_t checked_ns;
} Host;

/*
 * Call it before the command is forked. It refuses a program that cannot take the library, and
 * extends `environment`, which is as g_environ_setenv() takes it. The options' texts are kept.
 */
Host *host_new(const HostOptions *options, const char *program, char ***environment,
               GError **error);
/* Tells the remaining clients to stop recording. */
void host_free(Host *host);

/*
 * Accepts new clients and finds those that have ended. Read a client's memory after this, so that
 * one that has ended is read in full.
 */
void host_update(Host *host, Sink *sink);
/* In the order in which they attached. NULL past the last. */
Guest *host_guest(const Host *host, uint32_t index);
/* Frees the client, which moves the later ones down. */
void host_dismiss(Host *host, Guest *guest);
/* Call at the end. Returns whether any process attached, and warns if none did. */
bool host_check_attendance(const Host *host, Sink *sink);

/* A Task with a new serial. It borrows from the client and from `thread_name`. */
Task host_new_task(Host *host, const Guest *guest, int32_t tid, const char *thread_name);
