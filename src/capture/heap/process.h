/* Reads one guest's ring, trusting nothing in it, and keeps its traces and live blocks. */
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

/* Fixes how far the next reads go, and returns how many slots that is. */
uint64_t process_begin_round(Process *process, uint64_t now_ns);
/* The time of the next event, the guest's end being the last; UINT64_MAX for none in this round. */
uint64_t process_next_ns(const Process *process);
/* Handles the next event, and any more up to `until_ns`. */
void process_read(Process *process, uint64_t until_ns);

/* Releases what is left. From then on it no longer uses the guest, and only answers lookups. */
void process_end(Process *process, Release how);
bool process_has_ended(const Process *process);
/* When it ended, or else its last event. */
uint64_t process_latest_ns(const Process *process);

/* Call after each slice. */
void process_tidy(Process *process);

/* Among the blocks that it has not freed. */
bool process_find_block(const Process *process, int32_t pid, uint64_t time_ns, uint64_t address,
                        PastBlock *block);
