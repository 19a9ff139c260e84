#include "journal.h"

#include <pwd.h>

#include "growth.h"

#define MAX_SINGLE_STRANGERS 64
#define MAX_CROWDS 32
#define CROWD_OF_OTHERS "[others]"

Journal journal_new(Registry *registry, uint64_t start_ns, UsageVisitor emit, void *user)
{
    return (Journal){emit, user, start_ns, registry,
                     g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void journal_clear(Journal *journal)
{
    g_hash_table_unref(journal->user_names);
}

static const char *user_name(Journal *journal, uint32_t uid)
{
    char *name = g_hash_table_lookup(journal->user_names, GUINT_TO_POINTER(uid));
    if (name != NULL)
        return name;
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    name = found != NULL ? g_strdup(found->pw_name) : g_strdup_printf("%u", uid);
    g_hash_table_insert(journal->user_names, GUINT_TO_POINTER(uid), name);
    return name;
}

static gboolean is_unused(gpointer uid, gpointer name G_GNUC_UNUSED, gpointer uids)
{
    return !g_hash_table_contains(uids, uid);
}

void journal_keep_users(Journal *journal, GHashTable *uids)
{
    g_hash_table_foreach_remove(journal->user_names, is_unused, uids);
}

Task journal_task(Journal *journal, int32_t pid, uint64_t start_ns, const char *name, uint32_t uid,
                  const char *cgroup, const char *command)
{
    const Task task = {
        .pid = pid,
        .tid = pid,
        .start_ns = start_ns,
        .process_name = name,
        .thread_name = "",
        .cgroup = cgroup,
        .user = user_name(journal, uid),
        .command = command,
    };
    return registry_new_task(journal->registry, task);
}

static uint64_t round_time_ns(const Journal *journal, uint64_t time_ns)
{
    return journal->start_ns +
           range_length_ns((TimeRange){journal->start_ns, time_ns}) / NS_PER_MS * NS_PER_MS;
}

void journal_write(const Journal *journal, Usage usage, const Task *task)
{
    const bool state = usage.range.from_ns == usage.range.to_ns && !(usage.flags & USAGE_EXITED);
    TimeRange *range = &usage.range;
    range->from_ns = round_time_ns(journal, range->from_ns);
    range->to_ns =
        MAX(round_time_ns(journal, range->to_ns), range->from_ns + (state ? 0 : NS_PER_MS));
    uint64_t *cpu_ns = &usage.amounts[AMOUNT_CPU_NS];
    *cpu_ns = (*cpu_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US;
    journal->emit(&usage, task, journal->user);
}

static gint heaviest_first(gconstpointer a, gconstpointer b)
{
    const uint64_t left = ((const Stranger *)a)->exit->totals[AMOUNT_CPU_NS];
    const uint64_t right = ((const Stranger *)b)->exit->totals[AMOUNT_CPU_NS];
    return (left < right) - (left > right);
}

static Usage usage_of(const Exit *exit, TimeRange sweep)
{
    Usage usage = {
        .range = {MAX(exit->life.from_ns, sweep.from_ns), exit->life.to_ns},
        .growth_bytes = (int64_t)exit_own_bytes(exit),
        .shared_bytes = exit->peak_rss_bytes - exit_own_bytes(exit),
        .rss_bytes = exit->peak_rss_bytes,
        .threads = exit->threads,
        .flags = USAGE_EXITED | USAGE_UNSEEN,
    };
    memcpy(usage.amounts, exit->totals, sizeof usage.amounts);
    return usage;
}

typedef struct {
    Stranger first;
    Usage usage;
} Crowd;

static bool alike(const Stranger *a, const Stranger *b)
{
    return a->exit->uid == b->exit->uid && strcmp(a->exit->name, b->exit->name) == 0 &&
           strcmp(a->cgroup, b->cgroup) == 0;
}

/* The last group takes all that fit no other. A group's memory is its largest member's. */
static void join_crowd(Crowd *crowds, const Stranger *stranger, TimeRange sweep)
{
    Crowd *crowd = crowds;
    while (crowd < &crowds[MAX_CROWDS - 1] && crowd->first.exit != NULL &&
           !alike(&crowd->first, stranger))
        crowd++;
    const Usage usage = usage_of(stranger->exit, sweep);
    if (crowd->first.exit == NULL)
        *crowd = (Crowd){*stranger, {.range = usage.range, .threads = 1, .flags = usage.flags}};
    Usage *sum = &crowd->usage;
    sum->range = range_union(sum->range, usage.range);
    sum->rss_bytes = MAX(sum->rss_bytes, usage.rss_bytes);
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        sum->amounts[i] += usage.amounts[i];
    sum->amounts[AMOUNT_MERGED]++;
}

void journal_write_strangers(Journal *journal, GArray *strangers, TimeRange sweep)
{
    Crowd crowds[MAX_CROWDS] = {0};
    g_array_sort(strangers, heaviest_first);
    for (guint i = 0; i < strangers->len; i++) {
        const Stranger *stranger = &g_array_index(strangers, Stranger, i);
        const Exit *exit = stranger->exit;
        if (i >= MAX_SINGLE_STRANGERS) {
            join_crowd(crowds, stranger, sweep);
            continue;
        }
        const uint64_t start_ns = registry_start_from_estimate(
            journal->registry, ASKED_BY_PROCESS_SCAN, exit->pid, exit->life.from_ns);
        const Task task =
            journal_task(journal, exit->pid, start_ns, exit->name, exit->uid, stranger->cgroup, "");
        journal_write(journal, usage_of(exit, sweep), &task);
    }
    for (size_t i = 0; i < MAX_CROWDS && crowds[i].first.exit != NULL; i++) {
        const Stranger *first = &crowds[i].first;
        Task task =
            journal_task(journal, 0, 0, first->exit->name, first->exit->uid, first->cgroup, "");
        if (i == MAX_CROWDS - 1) {
            task.process_name = CROWD_OF_OTHERS;
            task.user = task.cgroup = "";
        }
        journal_write(journal, crowds[i].usage, &task);
    }
}
