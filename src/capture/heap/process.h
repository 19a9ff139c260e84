/* Reads one process's ring, trusting nothing in it, and keeps its stack traces and live blocks. */
#pragma once

#include "ledger.h"
#include "past.h"

/* What all processes report to. */
typedef struct {
    Host *host;
    Frames *frames;
    Ledger *ledger;
    Past *past;
} Books;

typedef struct Process Process;

Process *process_new(const Books *books, Guest *guest);
/* It must have ended. */
void process_free(Process *process);

/* Notes how far the ring is filled now, where reads will stop. Returns the number of slots. */
uint64_t process_begin_round(Process *process, uint64_t now_ns);
/*
 * The time of the next event, counting the process's end as one. UINT64_MAX if this round has none.
 */
uint64_t process_next_ns(const Process *process);
/* Handles the next event, and any more up to `until_ns`. */
void process_read(Process *process, uint64_t until_ns);

/*
 * Releases its remaining blocks. Afterwards it no longer uses the client, and only answers lookups.
 */
void process_end(Process *process, Release how);
bool process_has_ended(const Process *process);
/* When it ended, or else its last event. */
uint64_t process_latest_ns(const Process *process);

/* Call after each slice. */
void process_tidy(Process *process);

/* Finds the allocating frame of the live block that holds the address. */
bool process_find_block(const Process *process, int32_t pid, uint64_t time_ns, uint64_t address,
                        uint32_t *site);
