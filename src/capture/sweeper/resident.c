#include "resident.h"

#include "drilltop/sampler/cgroup.h"

/* A process's user, cgroup and command line are read again this long after its birth, then after
 * four times as long, and so on: most change them only as they start. */
#define FIRST_RECHECK_NS (200 * NS_PER_MS)
#define LONGEST_RECHECK_NS (120 * NS_PER_S)

void resident_free(Resident *process)
{
    probe_release(&process->probe);
    g_free(process->cgroup);
    g_free(process->command);
    g_free(process);
}

void resident_set_text(Resident *process, char **field, const char *text)
{
    if (g_strcmp0(*field, text) == 0)
        return;
    g_free(*field);
    *field = g_strdup(text);
    process->task.serial = 0;
}

void resident_identify(Resident *process, uint64_t now_ns, CommandLines *command_lines)
{
    const ProcStat *stat = &process->probe.stat;
    const uint64_t age_ns = range_length_ns((TimeRange){stat->start_ns, now_ns});
    process->recheck_ns = now_ns + CLAMP(age_ns * 3, FIRST_RECHECK_NS, LONGEST_RECHECK_NS);

    uint32_t uid = process->uid;
    if (probe_user(process->pid, &uid) && uid != process->uid) {
        process->uid = uid;
        process->task.serial = 0;
    }
    /* On cgroup v1, a process that is exiting shows as being in the root. */
    char listing[8192];
    if ((!stat->exiting || process->cgroup == NULL) &&
        probe_file(process->pid, "cgroup", listing, sizeof listing) > 0) {
        g_autofree char *path = cgroup_pick_path(listing);
        resident_set_text(process, &process->cgroup, path);
    }
    if (command_lines != NULL && process->ticket == 0 && !stat->kernel_thread &&
        command_lines_cover(command_lines, process->descends, process->cgroup))
        process->ticket = command_lines_ask(command_lines, process->pid);
}

bool resident_is_dead(const ProcStat *stat)
{
    return stat->zombie && stat->threads == 1;
}

void resident_reread(Resident *process, TimeRange sweep, CommandLines *command_lines)
{
    const ProcStat before = process->probe.stat;
    if (!probe_read(&process->probe, process->pid)) {
        process->gone = true;
        return;
    }
    const ProcStat *stat = &process->probe.stat;
    process->gone = resident_is_dead(stat);
    process->clock_ns = process->probe.totals[AMOUNT_CPU_NS];
    if (process->clock_ns > process->written[AMOUNT_CPU_NS] ||
        stat->rss_bytes != process->written_rss_bytes) {
        process->active = range_length_ns(process->active) > 0 ? process->active : sweep;
        process->due = true;
    }
    const bool renamed = strcmp(before.name, stat->name) != 0;
    if (renamed)
        process->task.serial = 0;
    if (renamed || sweep.to_ns >= process->recheck_ns)
        resident_identify(process, sweep.to_ns, command_lines);
}

void resident_write(Resident *process, Journal *journal, TimeRange range, uint32_t flags)
{
    const Probe *probe = &process->probe;
    if (process->task.serial == 0)
        process->task =
            journal_task(journal, process->pid, process->task.start_ns, probe->stat.name,
                         process->uid, process->cgroup != NULL ? process->cgroup : "",
                         process->command != NULL ? process->command : "");
    Usage usage = {
        .range = range,
        .growth_bytes = (int64_t)(probe->stat.rss_bytes - process->written_rss_bytes),
        .rss_bytes = probe->stat.rss_bytes,
        .threads = probe->stat.threads,
        .flags = flags | (probe->io_denied ? USAGE_NO_IO : 0),
    };
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        usage.amounts[i] = probe->totals[i] - process->written[i];
    journal_write(journal, usage, &process->task);
    memcpy(process->written, probe->totals, sizeof process->written);
    process->written_rss_bytes = probe->stat.rss_bytes;
}

void resident_write_changes(Resident *process, Journal *journal, TimeRange sweep)
{
    const bool changed = process->due || process->gone;
    if (process->closed || !(changed || (process->task.serial == 0 && process->task.pid != 0)))
        return;
    TimeRange range = range_length_ns(process->active) > 0 ? process->active : sweep;
    if (process->gone && !process->has_record)
        range.to_ns = sweep.to_ns;
    resident_write(process, journal, range, process->gone ? USAGE_EXITED : 0);
    process->closed = process->gone;
    process->due = false;
    if (changed)
        process->active = (TimeRange){0};
}
