/*
 * drilltop's side of drilltop/preload/shared.h, for one feature: it gets the library into a command
 * and follows the processes that attach. One thread at a time uses it.
 */
#pragma once

#include "../tasks/registry.h"
#include "drilltop/capture/sink.h"
#include "drilltop/image/image.h"
#include "drilltop/preload/shared.h"

typedef enum {
    GUEST_RUNS,
    GUEST_ENDED,    /* by exit, crash or signal */
    GUEST_REPLACED, /* by an exec */
} GuestFate;

typedef struct {
    Image *image; /* NULL until a code refers to it */
    uint64_t displacement;
} GuestModule;

/* One program in one process: a fork and an exec each make a new guest. */
typedef struct {
    SharedHeader *shared; /* untrusted; unless it runs, it no longer changes */
    int32_t pid;
    GuestFate fate;
    char name[SHARED_NAME_BYTES + 1];
    void *user; /* the feature's; NULL at first */

    /* For host.c and frames.c. */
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
    Registry *registry; /* must outlive the host */
} HostOptions;

typedef struct Host Host;

/*
 * Call it before the command is forked. It refuses a program that cannot take the library, and
 * extends `environment`, which is as g_environ_setenv() takes it. The options' texts are kept.
 */
Host *host_new(const HostOptions *options, const char *program, char ***environment,
               GError **error);
/* Tells the guests that are left to stop recording. */
void host_free(Host *host);

/* Readable when a process has arrived or ended. */
int host_fd(const Host *host);

/*
 * Takes in new guests and finds out who has ended; notices about those that cannot be followed go
 * to the writer. Read a guest's memory after this, so that one who has ended is read in full.
 */
void host_update(Host *host, Sink *sink);
/* In the order they arrived. NULL past the last. */
Guest *host_guest(const Host *host, uint32_t index);
/* Frees the guest, which moves the later ones down. */
void host_dismiss(Host *host, Guest *guest);
/* Call it at the end: says so where no process ever attached. Returns whether any did. */
bool host_check_attendance(const Host *host, Sink *sink);

/* A Task with a new serial. It borrows from the guest and from `thread_name`. */
Task host_new_task(Host *host, const Guest *guest, int32_t tid, const char *thread_name);
