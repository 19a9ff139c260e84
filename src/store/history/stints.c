#include "stints.h"

#include "../format/meta.h"
#include "drilltop/base/search.h"

/* A file starts where the counters of the one before it end. */
#define HOLE_NS NS_PER_S

/* Something that can happen many times, of which the latest is told. */
typedef struct {
    uint32_t count;
    char *text;
} Finding;

struct Stints {
    GArray *list; /* of Stint */
    GStringChunk *strings;
    ClockPair file_start; /* of the newest file */
    Finding unclosed;
    Finding holes;
};

Stints *stints_new(void)
{
    Stints *stints = g_new0(Stints, 1);
    stints->list = g_array_new(false, false, sizeof(Stint));
    stints->strings = g_string_chunk_new(256);
    return stints;
}

void stints_free(Stints *stints)
{
    g_array_unref(stints->list);
    g_string_chunk_free(stints->strings);
    g_free(stints->unclosed.text);
    g_free(stints->holes.text);
    g_free(stints);
}

static void append(Stints *stints, Stint stint)
{
    const char **const texts[] = {&stint.run.host, &stint.run.kernel, &stint.run.arch,
                                  &stint.run.scope};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_string_chunk_insert_const(stints->strings, *texts[i]);
    g_array_append_val(stints->list, stint);
}

void stints_copy(Stints *copy, const Stints *stints)
{
    for (guint i = 0; i < stints->list->len; i++)
        append(copy, *stints_get(stints, i));
}

static Stint *newest(const Stints *stints)
{
    const GArray *list = stints->list;
    return list->len > 0 ? &g_array_index(list, Stint, list->len - 1) : NULL;
}

static void note(Finding *finding, const char *what, int64_t wall_ns, const char *why)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_ns / (int64_t)NS_PER_S);
    g_autofree char *when = g_date_time_format(time, "%F %T");
    g_autofree char *more =
        finding->count > 0 ? g_strdup_printf(" (the last of %u)", finding->count + 1) : NULL;
    g_free(finding->text);
    finding->text = g_strdup_printf("%s %s%s: %s.", what, when, more != NULL ? more : "", why);
    finding->count++;
}

void stints_continue(Stints *stints, const Run *run, uint32_t number)
{
    const Stint *last = newest(stints);
    const ClockPair start = {run->start_ns, run->start_wall_ns};
    const bool same_run = last != NULL && last->number == number;
    if (same_run && run->start_ns > last->end_ns + HOLE_NS)
        note(&stints->holes, "Data is missing after", clock_pair_wall_ns(start, last->end_ns),
             "a file was deleted or cut, or could not be written");
    else if (!same_run && last != NULL && !last->closed)
        note(&stints->unclosed, "A run breaks off at",
             clock_pair_wall_ns(stints->file_start, last->end_ns),
             "its recorder was killed, or the machine went down");
    stints->file_start = start;
    if (!same_run)
        append(stints,
               (Stint){*run, number, last != NULL ? last->end_ns : 0, run->start_ns, false});
    newest(stints)->end_ns = MAX(newest(stints)->end_ns, run->start_ns);
}

void stints_reach(Stints *stints, uint64_t end_ns, bool closed)
{
    Stint *last = newest(stints);
    if (last != NULL) {
        last->end_ns = MAX(last->end_ns, end_ns);
        last->closed = closed;
    }
}

uint32_t stints_word_findings(const Stints *stints, Notice findings[STINTS_MAX_FINDINGS])
{
    uint32_t count = 0;
    if (stints->unclosed.text != NULL)
        findings[count++] = (Notice){g_strdup(stints->unclosed.text), true};
    if (stints->holes.text != NULL)
        findings[count++] = (Notice){g_strdup(stints->holes.text), true};
    return count;
}

const Stint *stints_get(const Stints *stints, uint32_t index)
{
    return index < stints->list->len ? &g_array_index(stints->list, Stint, index) : NULL;
}

const Stint *stints_at(const Stints *stints, uint64_t time_ns)
{
    const guint last = MAX(stints->list->len, 1) - 1;
    return stints_get(stints, SEARCH_FIRST(i, 0, last, stints_get(stints, i)->end_ns > time_ns));
}
