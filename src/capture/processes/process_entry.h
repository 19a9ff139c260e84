/* One process that sweeps have seen: who it is, and what it has used since its last row. */
#pragma once

#include "command_lines.h"
#include "footprint.h"
#include "membership.h"
#include "usage_rows.h"

typedef struct {
    int32_t pid;
    uint64_t clock_ns; /* its CPU time at the last sweep */
    TimeRange active;  /* the sweeps in which it has run since it was last written */
    bool due;          /* it gets a row in this sweep */
    bool gone;         /* it has exited */
    bool closed;       /* its last row is written, though it may remain as a zombie */
    bool has_record;
    bool forgotten; /* it has left /proc, and is about to be freed */
    bool awake;
    uint64_t ran_ns; /* when it was last found to have run */
    ProcessStats stats;
    uint64_t written[AMOUNT_COUNT];
    uint64_t written_rss_bytes;
    Footprint footprint;
    uint64_t written_own_bytes;

    Task task; /* a serial of 0 means that it has changed */
    uint32_t uid;
    char *cgroup;
    bool descends; /* it is one of the profiled processes, or was started by one during the run */
    char *command;
    uint64_t ticket;     /* of a command line that is being read; else 0 */
    uint64_t asked_ns;   /* when its command line was last asked for */
    bool command_due;    /* it has run since then, so its command line may have changed */
    bool has_title;      /* it is known to rewrite its command line */
    bool command_is_old; /* the last row said that a read of it is overdue */
    uint64_t recheck_ns;
} ProcessEntry;

void process_entry_free(ProcessEntry *process);
/* The part of its resident set that counts as growth. */
uint64_t process_entry_own_bytes(const ProcessEntry *process);
bool process_entry_is_dead(const ProcStat *stat);

/* Reads its user and cgroup, and makes its command line due. */
void process_entry_identify(ProcessEntry *process, uint64_t now_ns);
/* Requests its command line if that is due: at most once per `gap_ns`, unless it has a title. */
void process_entry_ask_command(ProcessEntry *process, uint64_t now_ns, uint64_t gap_ns,
                               CommandLines *command_lines, const Membership *membership);
void process_entry_take_command(ProcessEntry *process, const CommandLine *line, TimeRange sweep);
/* Reads its counters, and marks it as due or gone. */
void process_entry_reread(ProcessEntry *process, TimeRange sweep, SharedMemory *shared);

void process_entry_write(ProcessEntry *process, UsageRows *rows, TimeRange range, uint32_t flags);
/* Writes a row if it is due, gone or has another name. */
void process_entry_write_changes(ProcessEntry *process, UsageRows *rows, TimeRange sweep);
