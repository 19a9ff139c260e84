/* `processes`: the process table. */
#include <math.h>

#include "drilltop/base/text.h"
#include "header.h"

#define TEXT_COMMAND_COLUMNS 120

/* A cgroup's sum still says something where only some of its processes are hidden. */
static Cell cell_io(const ProcessRow *row, uint64_t bytes)
{
    return (row->usage.flags & USAGE_NO_IO) != 0 && bytes == 0 ? NO_CELL : cell_bytes(bytes);
}

static Cell cell_known(const char *text)
{
    return cell_text(text[0] != '\0' ? text : NULL);
}

static void put_row(Document *document, const Store *store, const ProcessTable *table,
                    const ProcessRow *row)
{
    const Task *task = &row->task;
    const Usage *usage = &row->usage;
    const bool exited = (usage->flags & USAGE_EXITED) != 0;
    const bool single = task->pid != 0;
    const double percent = process_cpu_percent(table, row);
    g_autofree char *name = single || table->by_cgroup
                                ? g_strconcat(task->process_name, exited ? " [exited]" : "", NULL)
                                : g_strdup_printf("%s [%s exited]", task->process_name,
                                                  unit_format_exact(row->count).text);
    const bool is_old = (usage->flags & USAGE_OLD_COMMAND) != 0;
    g_autofree char *marked = g_strconcat(is_old ? OLD_COMMAND_MARK : "", task->command, NULL);
    g_autofree char *command = text_safe(marked, false);
    g_autofree char *brief = text_cut(command, TEXT_COMMAND_COLUMNS, "...");
    const Cell cells[] = {
        cell_text(task->process_name),
        single ? cell_id((uint32_t)task->pid) : NO_CELL,
        cell_count(row->count),
        cell_known(task->user),
        cell_real(round(percent * 1000) / 1000, unit_format(UNIT_PERCENT, percent, true)),
        cell_count(usage->amounts[AMOUNT_CPU_NS]),
        cell_bytes(usage->rss_bytes),
        cell_real((double)usage->growth_bytes, process_growth_label(row)),
        cell_count(usage->amounts[AMOUNT_MINOR_FAULTS] + usage->amounts[AMOUNT_MAJOR_FAULTS]),
        cell_count(usage->amounts[AMOUNT_MAJOR_FAULTS]),
        cell_io(row, usage->amounts[AMOUNT_READ_BYTES]),
        cell_io(row, usage_written_bytes(usage)),
        cell_flag((usage->flags & USAGE_NO_IO) == 0),
        cell_count(usage->threads),
        single ? cell_seconds(window_seconds(store, task->start_ns)) : NO_CELL,
        cell_flag(exited),
        single && exited ? cell_seconds(window_seconds(store, usage->range.to_ns)) : NO_CELL,
        cell_known(row->unit),
        cell_known(task->cgroup),
        cell_text(name),
        cell_known(task->command),
        cell_known(brief),
        cell_flag(is_old),
    };
    table_row(document, cells);
}

void report_processes(const Output *output, const Store *store, TimeRange window,
                      const ProcessTable *table)
{
    const bool cgroups = table->by_cgroup;
    const Column columns[] = {
        {.key = "name"},
        {only_if(!cgroups, "pid"), only_if(!cgroups, "pid"), false},
        {"processes", only_if(cgroups, "processes"), false},
        {"user", "user", true},
        {"cpu_percent", "cpu", false},
        {.key = "cpu_ns"},
        {"rss_bytes", "rss", false},
        {"rss_growth_bytes", "growth", false},
        {"faults", "faults", false},
        {"major_faults", "major", false},
        {"read_bytes", "read", false},
        {"written_bytes", "dirtied", false},
        {.key = "io_complete"},
        {"threads", "threads", false},
        {.key = only_if(!cgroups, "start_s")},
        {.key = "exited"},
        {.key = only_if(!cgroups, "exit_s")},
        {"unit", "unit", true},
        {.key = "cgroup"},
        {NULL, cgroups ? "cgroup" : "process", true},
        {.key = only_if(!cgroups, "command")},
        {NULL, only_if(!cgroups, "command"), true},
        {.key = only_if(!cgroups, "command_is_old")},
    };
    const size_t count = rows_allowed(output, table->rows->len);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_range(document, store, window);
    document_fact(document, "by", NULL, cell_text(cgroups ? "cgroup" : "process"));
    table_begin(document, "rows", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++)
        put_row(document, store, table, &g_array_index(table->rows, ProcessRow, i));
    table_end(document);
    rows_put_omitted(document, table->rows->len - count, "--limit 0");
}
