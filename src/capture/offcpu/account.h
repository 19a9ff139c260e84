/*
 * Divides one thread's time into running, queued and asleep. Traced switches do that exactly.
 * Snapshots do it from the scheduler's totals, and share the time among the stacks that they see.
 */
#pragma once

#include "wait_buffer.h"

typedef enum {
    THREAD_UNKNOWN,
    THREAD_RUNNING,
    THREAD_QUEUED,
    THREAD_ASLEEP,
} ThreadState;

/* What all accounts share. */
typedef struct {
    Sink *sink;
    uint32_t blocked_id; /* the writer's */
    uint32_t queued_id;
    bool marks_idle; /* the scope is wide, so most of its threads are of no interest */
} WaitContext;

typedef struct {
    const WaitContext *context;
    WaitBuffer buffer;
    ThreadState state;
    uint64_t charged_ns; /* its time up to here is in the buffer */
    uint32_t cpu;
    bool traced; /* the state holds until a record says otherwise */

    WaitSite *site; /* of the present or the last wait */
    bool site_is_guess;
    bool in_idle_pool;
    uint64_t slept_at_ns;
    WaitSite *next_site;    /* sampled for a switch whose record comes next */
    WaitSite *running_site; /* of its last CPU sample */

    uint64_t busy_until_ns; /* its sleep counts as idling after this */
    uint64_t work_began_ns;
    uint64_t work_ns;

    bool has_totals;
    bool totals_polled; /* the totals were read from the scheduler, not summed from a trace */
    SchedTotals totals;
    int64_t uncharged_ns; /* neither running nor queued by the totals, nor yet charged as sleep */
} Account;

/* `newborn` says that the thread was made at `time_ns`. */
Account *account_new(const WaitContext *context, const Task *task, uint64_t time_ns, bool newborn);
/* Charges the last state as lasting to `end_ns`, writes everything, and frees it. */
void account_close(Account *account, uint64_t end_ns);

/* These take traced events. The first takes over the reference to `site`. */
void account_expect_switch(Account *account, WaitSite *site);
void account_leave_cpu(Account *account, uint64_t time_ns, bool preempted);
void account_wake(Account *account, uint64_t time_ns);
void account_enter_cpu(Account *account, uint64_t time_ns, uint32_t cpu);
void account_end_trace(Account *account, uint64_t time_ns);

/* `site` is NULL where the snapshot has none. Returns the timeslices since the last snapshot. */
uint64_t account_add_snapshot(Account *account, const ThreadSnapshot *snapshot, WaitSite *site);
/* Takes over the reference. */
void account_saw_running(Account *account, WaitSite *site);

/* Charges a traced wait that is still going on, and writes what is due. */
void account_advance(Account *account, uint64_t time_ns);
/* Where the earliest wait that it has yet to write can begin. */
uint64_t account_written_until_ns(const Account *account);
