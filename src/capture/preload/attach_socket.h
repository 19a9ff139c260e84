/* The socket through which processes hand over their shared memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "drilltop/preload/shared.h"

typedef struct {
    int fd; /* non-blocking */
    char name[SHARED_KEY_BYTES + 1];
    char secret[SHARED_KEY_BYTES + 1];
} AttachSocket;

typedef struct {
    int32_t pid;          /* in our namespace, as the kernel says */
    SharedHeader *shared; /* for the caller to unmap; NULL with `error` */
    int error;
} AttachRequest;

bool attach_socket_open(AttachSocket *attach_socket, GError **error);
/* What the library has to find in its environment variable. For the caller to free. */
char *attach_socket_address(const AttachSocket *attach_socket);
/* False when none waits. A message without the secret is dropped; unsafe memory is an error. */
bool attach_socket_receive(const AttachSocket *attach_socket, size_t shared_bytes,
                           AttachRequest *request);
