#include "titles.h"

#include "drilltop/base/idmap.h"

/* A title scores the time that it was held in the window, plus this many times its CPU time. */
#define CPU_FACTOR 10
/* The last title wins unless an earlier one scores this many times as much. */
#define LAST_FACTOR 3
/* The process scan reads a title just after the interval that it belongs to has ended. */
#define SCAN_LAG_NS (50 * NS_PER_MS)

typedef struct {
    const char *name;
    uint32_t program; /* a number of its own for each name that the process has had */
    const char *command;
    uint64_t since_ns;
    uint64_t exit_ns; /* 0 while it lives */
    bool overdue;
    const char *best;
    double best_score;
} TitleHistory;

struct Titles {
    TimeRange window;
    GArray *histories;
    uint32_t program_count;
    IdMap places;   /* in `scores`, from 1, by command and program */
    GArray *scores; /* of double */
};

Titles *titles_new(TimeRange window)
{
    Titles *titles = g_new(Titles, 1);
    *titles = (Titles){window, g_array_new(false, true, sizeof(TitleHistory)),
                       .scores = g_array_new(false, true, sizeof(double))};
    return titles;
}

void titles_free(Titles *titles)
{
    g_array_unref(titles->histories);
    g_array_unref(titles->scores);
    idmap_clear(&titles->places);
    g_free(titles);
}

/* Adds to the score of its current command, and returns the sum. */
static double add_score(Titles *titles, TitleHistory *history, double score)
{
    const uint32_t place =
        idmap_number(&titles->places, (uintptr_t)history->command, history->program);
    g_array_set_size(titles->scores, titles->places.count);
    const double sum = g_array_index(titles->scores, double, place - 1) += score;
    if (sum > history->best_score && history->command[0] != '\0') {
        history->best = history->command;
        history->best_score = sum;
    }
    return sum;
}

static double hold_until(Titles *titles, TitleHistory *history, uint64_t time_ns)
{
    const TimeRange held = range_intersect((TimeRange){history->since_ns, time_ns}, titles->window);
    history->since_ns = time_ns;
    return add_score(titles, history, (double)range_length_ns(held));
}

void titles_add(Titles *titles, uint32_t process, const Usage *usage, const char *name,
                const char *command)
{
    if (process == titles->histories->len)
        g_array_set_size(titles->histories, process + 1);
    TitleHistory *history = &g_array_index(titles->histories, TitleHistory, process);
    const uint64_t read_ns = usage->range.to_ns;
    if (history->name != name)
        *history = (TitleHistory){name, ++titles->program_count, command, usage->range.from_ns};

    Usage part = *usage;
    if (command == history->command) {
        if (usage_cut(&part, titles->window))
            add_score(titles, history, CPU_FACTOR * (double)part.amounts[AMOUNT_CPU_NS]);
    } else if (read_ns <= titles->window.to_ns + SCAN_LAG_NS || history->command[0] == '\0') {
        /* It changed at some time in this stretch. */
        hold_until(titles, history, read_ns - range_length_ns(usage->range) / 2);
        history->command = command;
    } else {
        /* The new one was read after the window, but it may have held in all of it. */
        history->overdue |= usage->range.from_ns <= titles->window.from_ns;
        return;
    }
    history->overdue = (usage->flags & USAGE_OLD_COMMAND) != 0;
    history->exit_ns = (usage->flags & USAGE_EXITED) != 0 ? read_ns : 0;
}

const char *titles_choose(Titles *titles, uint32_t process, bool *is_old)
{
    TitleHistory *history = &g_array_index(titles->histories, TitleHistory, process);
    const double last_score = hold_until(
        titles, history, history->exit_ns != 0 ? history->exit_ns : titles->window.to_ns);
    const bool earlier = history->best_score > last_score * LAST_FACTOR;
    *is_old = earlier || history->overdue;
    return earlier ? history->best : history->command;
}
