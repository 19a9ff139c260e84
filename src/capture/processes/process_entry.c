#include "process_entry.h"

#include "drilltop/sampler/cgroup.h"

/* User and cgroup are reread at growing intervals, since most processes change them only early. */
#define FIRST_RECHECK_NS (200 * NS_PER_MS)
#define LONGEST_RECHECK_NS (8 * NS_PER_S)

void process_entry_free(ProcessEntry *process)
{
    process_stats_release(&process->stats);
    g_free(process->cgroup);
    g_free(process->command);
    g_free(process);
}

static void set_text(ProcessEntry *process, char **field, const char *text)
{
    if (g_strcmp0(*field, text) == 0)
        return;
    g_free(*field);
    *field = g_strdup(text);
    process->task.serial = 0;
}

void process_entry_identify(ProcessEntry *process, uint64_t now_ns)
{
    const ProcStat *stat = &process->stats.stat;
    const uint64_t age_ns = range_length_ns((TimeRange){stat->start_ns, now_ns});
    process->recheck_ns = now_ns + CLAMP(age_ns * 3, FIRST_RECHECK_NS, LONGEST_RECHECK_NS);

    uint32_t uid = process->uid;
    if (process_user(process->pid, &uid) && uid != process->uid) {
        process->uid = uid;
        process->task.serial = 0;
    }
    /* On cgroup v1, a process that is exiting shows as being in the root. */
    char listing[8192];
    if ((!stat->exiting || process->cgroup == NULL) &&
        process_file(process->pid, "cgroup", listing, sizeof listing) > 0) {
        g_autofree char *path = cgroup_pick_path(listing);
        set_text(process, &process->cgroup, path);
    }
    /* It may have been renamed by an exec, or have moved into the scope. */
    process->command_due = true;
    process->asked_ns = process->ticket == 0 && process->task.serial == 0 ? 0 : process->asked_ns;
}

void process_entry_ask_command(ProcessEntry *process, uint64_t now_ns, uint64_t gap_ns,
                               CommandLines *command_lines, const Membership *membership)
{
    if (!process->command_due || process->ticket != 0 ||
        (!process->has_title && process->asked_ns + gap_ns > now_ns))
        return;
    if (!process->gone && !process->stats.stat.kernel_thread &&
        membership_has(membership, process->descends, process->cgroup)) {
        process->ticket = command_lines_ask(command_lines, process->pid);
        process->asked_ns = now_ns;
    }
    process->command_due = false;
}

void process_entry_take_command(ProcessEntry *process, const CommandLine *line, TimeRange sweep)
{
    process->ticket = 0;
    if (line->text[0] == '\0')
        return;
    const bool changed = process->command != NULL && strcmp(process->command, line->text) != 0;
    /* A new name means an exec, which changes the command line only once. */
    process->has_title |= line->is_title || (changed && process->task.serial != 0);
    /* The row with the new text must not reach back to sweeps that read the old one. */
    if (changed && range_length_ns(process->active) > 0)
        process->active = sweep;
    set_text(process, &process->command, line->text);
}

bool process_entry_is_dead(const ProcStat *stat)
{
    return stat->zombie && stat->threads == 1;
}

void process_entry_reread(ProcessEntry *process, TimeRange sweep, SharedMemory *shared)
{
    const ProcStat before = process->stats.stat;
    if (!process_stats_read(&process->stats, process->pid)) {
        process->gone = true;
        return;
    }
    const ProcStat *stat = &process->stats.stat;
    process->gone = process_entry_is_dead(stat);
    process->clock_ns = process->stats.totals[AMOUNT_CPU_NS];
    if (stat->rss_bytes != before.rss_bytes || stat->forked != before.forked)
        footprint_read(&process->footprint, process->pid, stat, shared);
    if (process->clock_ns > process->written[AMOUNT_CPU_NS] ||
        stat->rss_bytes != process->written_rss_bytes) {
        process->active = range_length_ns(process->active) > 0 ? process->active : sweep;
        process->due = true;
    }
    const bool renamed = strcmp(before.name, stat->name) != 0;
    if (renamed)
        process->task.serial = 0;
    if (renamed || sweep.to_ns >= process->recheck_ns)
        process_entry_identify(process, sweep.to_ns);
}

uint64_t process_entry_own_bytes(const ProcessEntry *process)
{
    return MIN(footprint_own_bytes(&process->footprint), process->stats.stat.rss_bytes);
}

void process_entry_write(ProcessEntry *process, UsageRows *rows, TimeRange range, uint32_t flags)
{
    const ProcessStats *stats = &process->stats;
    if (process->task.serial == 0)
        process->task =
            usage_rows_task(rows, process->pid, process->task.start_ns, stats->stat.name,
                            process->uid, process->cgroup != NULL ? process->cgroup : "",
                            process->command != NULL ? process->command : "");
    const uint64_t own_bytes = process_entry_own_bytes(process);
    flags |= process->command_is_old ? USAGE_OLD_COMMAND : 0;
    Usage usage = {
        .range = range,
        .growth_bytes = (int64_t)(own_bytes - process->written_own_bytes),
        .shared_bytes = stats->stat.rss_bytes - own_bytes,
        .rss_bytes = stats->stat.rss_bytes,
        .threads = stats->stat.threads,
        .flags = flags | (stats->io_denied ? USAGE_NO_IO : 0),
    };
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        usage.amounts[i] = stats->totals[i] - process->written[i];
    usage_rows_write(rows, usage, &process->task);
    memcpy(process->written, stats->totals, sizeof process->written);
    process->written_rss_bytes = stats->stat.rss_bytes;
    process->written_own_bytes = own_bytes;
}

void process_entry_write_changes(ProcessEntry *process, UsageRows *rows, TimeRange sweep)
{
    const bool is_old =
        process->ticket != 0 && process->command != NULL && process->asked_ns < sweep.to_ns;
    process->due |= is_old != process->command_is_old;
    process->command_is_old = is_old;
    const bool changed = process->due || process->gone;
    if (process->closed || !(changed || (process->task.serial == 0 && process->task.pid != 0)))
        return;
    TimeRange range = range_length_ns(process->active) > 0 ? process->active : sweep;
    if (process->gone && !process->has_record)
        range.to_ns = sweep.to_ns;
    process_entry_write(process, rows, range, process->gone ? USAGE_EXITED : 0);
    process->closed = process->gone;
    process->due = false;
    if (changed)
        process->active = (TimeRange){0};
}
