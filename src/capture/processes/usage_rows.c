#include "usage_rows.h"

#include <pwd.h>

#include "footprint.h"

#define MAX_SINGLE_EXITS 64
#define MAX_GROUPS 32
#define GROUP_OF_OTHERS "[others]"

UsageRows usage_rows_new(Registry *registry, uint64_t start_ns, UsageVisitor emit, void *user)
{
    return (UsageRows){emit, user, start_ns, registry,
                       g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void usage_rows_clear(UsageRows *rows)
{
    g_hash_table_unref(rows->user_names);
}

static const char *user_name(UsageRows *rows, uint32_t uid)
{
    char *name = g_hash_table_lookup(rows->user_names, GUINT_TO_POINTER(uid));
    if (name != NULL)
        return name;
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    name = found != NULL ? g_strdup(found->pw_name) : g_strdup_printf("%u", uid);
    g_hash_table_insert(rows->user_names, GUINT_TO_POINTER(uid), name);
    return name;
}

static gboolean is_unused(gpointer uid, gpointer name G_GNUC_UNUSED, gpointer uids)
{
    return !g_hash_table_contains(uids, uid);
}

void usage_rows_keep_users(UsageRows *rows, GHashTable *uids)
{
    g_hash_table_foreach_remove(rows->user_names, is_unused, uids);
}

Task usage_rows_task(UsageRows *rows, int32_t pid, uint64_t start_ns, const char *name,
                     uint32_t uid, const char *cgroup, const char *command)
{
    const Task task = {
        .pid = pid,
        .tid = pid,
        .start_ns = start_ns,
        .process_name = name,
        .thread_name = "",
        .cgroup = cgroup,
        .user = user_name(rows, uid),
        .command = command,
    };
    return registry_new_task(rows->registry, task);
}

static uint64_t round_time_ns(const UsageRows *rows, uint64_t time_ns)
{
    return rows->start_ns +
           range_length_ns((TimeRange){rows->start_ns, time_ns}) / NS_PER_MS * NS_PER_MS;
}

void usage_rows_write(const UsageRows *rows, Usage usage, const Task *task)
{
    const bool state = usage.range.from_ns == usage.range.to_ns && !(usage.flags & USAGE_EXITED);
    TimeRange *range = &usage.range;
    range->from_ns = round_time_ns(rows, range->from_ns);
    range->to_ns = MAX(round_time_ns(rows, range->to_ns), range->from_ns + (state ? 0 : NS_PER_MS));
    uint64_t *cpu_ns = &usage.amounts[AMOUNT_CPU_NS];
    *cpu_ns = (*cpu_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US;
    rows->emit(&usage, task, rows->user);
}

static gint heaviest_first(gconstpointer a, gconstpointer b)
{
    const uint64_t left = ((const UnseenExit *)a)->exit->totals[AMOUNT_CPU_NS];
    const uint64_t right = ((const UnseenExit *)b)->exit->totals[AMOUNT_CPU_NS];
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
    UnseenExit first;
    Usage usage;
} ExitGroup;

static bool alike(const UnseenExit *a, const UnseenExit *b)
{
    return a->exit->uid == b->exit->uid && strcmp(a->exit->name, b->exit->name) == 0 &&
           strcmp(a->cgroup, b->cgroup) == 0;
}

/* The last group takes all that fit no other. A group's memory is its largest member's. */
static void join_group(ExitGroup *groups, const UnseenExit *unseen, TimeRange sweep)
{
    ExitGroup *group = groups;
    while (group < &groups[MAX_GROUPS - 1] && group->first.exit != NULL &&
           !alike(&group->first, unseen))
        group++;
    const Usage usage = usage_of(unseen->exit, sweep);
    if (group->first.exit == NULL)
        *group = (ExitGroup){*unseen, {.range = usage.range, .threads = 1, .flags = usage.flags}};
    Usage *sum = &group->usage;
    sum->range = range_union(sum->range, usage.range);
    sum->rss_bytes = MAX(sum->rss_bytes, usage.rss_bytes);
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        sum->amounts[i] += usage.amounts[i];
    sum->amounts[AMOUNT_MERGED]++;
}

void usage_rows_write_unseen(UsageRows *rows, GArray *unseen_exits, TimeRange sweep)
{
    ExitGroup groups[MAX_GROUPS] = {0};
    g_array_sort(unseen_exits, heaviest_first);
    for (guint i = 0; i < unseen_exits->len; i++) {
        const UnseenExit *unseen = &g_array_index(unseen_exits, UnseenExit, i);
        const Exit *exit = unseen->exit;
        if (i >= MAX_SINGLE_EXITS) {
            join_group(groups, unseen, sweep);
            continue;
        }
        const uint64_t start_ns = registry_start_from_estimate(
            rows->registry, ASKED_BY_PROCESS_SCAN, exit->pid, exit->life.from_ns);
        const Task task =
            usage_rows_task(rows, exit->pid, start_ns, exit->name, exit->uid, unseen->cgroup, "");
        usage_rows_write(rows, usage_of(exit, sweep), &task);
    }
    for (size_t i = 0; i < MAX_GROUPS && groups[i].first.exit != NULL; i++) {
        const UnseenExit *first = &groups[i].first;
        Task task =
            usage_rows_task(rows, 0, 0, first->exit->name, first->exit->uid, first->cgroup, "");
        if (i == MAX_GROUPS - 1) {
            task.process_name = GROUP_OF_OTHERS;
            task.user = task.cgroup = "";
        }
        usage_rows_write(rows, groups[i].usage, &task);
    }
}
