/* Devices that come and go. One that misses a poll is forgotten, and starts afresh on return. */
#pragma once

#include "poll_context.h"

/* A source's own struct for a device starts with this. */
typedef struct {
    Metric *metrics; /* NULL until the source makes them; the roster frees them */
    bool present;
} Device;

typedef GHashTable Roster;

Roster *roster_new(void);
void roster_free(Roster *roster);

/* Marks the device as present. A new one is `size_bytes` of zeros. */
void *roster_attend(Roster *roster, const char *name, size_t size_bytes);
/* Ends a poll: forgets the devices that did not attend it. */
void roster_sweep(Roster *roster);
