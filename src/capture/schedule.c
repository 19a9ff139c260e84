#include "schedule.h"

#include <glib.h>

#include "drilltop/base/clock.h"

#define FIRST_LIVE_POLL_NS (60 * NS_PER_MS) /* so that the first frame has a point to show */
#define SHORTEST_LAST_INTERVAL_NS (50 * NS_PER_MS)
#define LIVE_FLUSH_NS (100 * NS_PER_MS)
/* Drawing the screen costs as much as a poll, and a chart's column holds two intervals. */
#define POLLS_PER_LIVE_FLUSH 2
#define LONGEST_LIVE_WAIT_NS (500 * NS_PER_MS)
#define LONGEST_FLUSH_NS NS_PER_S
#define JITTER_NS (4 * NS_PER_MS) /* lets a flush share the wake-up of a poll */

Schedule schedule_new(uint64_t start_ns, uint64_t interval_ns, uint64_t duration_ns, bool live)
{
    const bool early = live && interval_ns >= 2 * FIRST_LIVE_POLL_NS;
    return (Schedule){
        .start_ns = start_ns,
        .interval_ns = interval_ns,
        .end_ns = duration_ns > 0 ? start_ns + duration_ns : UINT64_MAX,
        .live = live,
        .next_poll_ns = start_ns + (early ? FIRST_LIVE_POLL_NS : interval_ns),
        .polled_ns = start_ns,
    };
}

uint64_t schedule_wake_ns(const Schedule *schedule)
{
    const uint64_t flush_ns = schedule->flushed_ns + LONGEST_FLUSH_NS;
    return MIN(MIN(schedule->next_poll_ns, schedule->end_ns), flush_ns);
}

/* Ticks stay on one grid. Those that were missed are skipped, and so is one that is too near. */
static uint64_t next_tick_ns(const Schedule *schedule, uint64_t now_ns)
{
    const uint64_t since_start_ns = now_ns + schedule->interval_ns / 2 - schedule->start_ns;
    return schedule->start_ns +
           (since_start_ns / schedule->interval_ns + 1) * schedule->interval_ns;
}

void schedule_note_poll(Schedule *schedule, uint64_t polled_ns)
{
    schedule->polled_ns = polled_ns;
    schedule->next_poll_ns = next_tick_ns(schedule, polled_ns);
}

DueActions schedule_advance(Schedule *schedule, uint64_t now_ns)
{
    /* The first polls are flushed at once, and later ones when they complete a chart column. */
    const bool first =
        schedule->polled_ns < schedule->start_ns + POLLS_PER_LIVE_FLUSH * schedule->interval_ns;
    DueActions due = {.end = now_ns >= schedule->end_ns};
    if (due.end)
        schedule->end_ns = UINT64_MAX;

    /* At the end, the poll that closes the run takes this tick's place. */
    due.poll = !due.end && now_ns >= schedule->next_poll_ns;
    if (due.poll)
        schedule_note_poll(schedule, now_ns);
    else if (due.end)
        schedule->next_poll_ns = next_tick_ns(schedule, now_ns);

    const uint64_t unflushed_ns = now_ns - schedule->flushed_ns + JITTER_NS;
    const uint64_t live_ns =
        CLAMP(POLLS_PER_LIVE_FLUSH * schedule->interval_ns, LIVE_FLUSH_NS, LONGEST_LIVE_WAIT_NS);
    due.flush = unflushed_ns >= LONGEST_FLUSH_NS ||
                (schedule->live && due.poll && (first || unflushed_ns >= live_ns));
    if (due.flush)
        schedule->flushed_ns = now_ns;
    return due;
}

uint64_t schedule_last_poll_ns(const Schedule *schedule)
{
    return schedule->polled_ns + MIN(schedule->interval_ns, SHORTEST_LAST_INTERVAL_NS);
}
