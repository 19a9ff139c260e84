#include "header.h"

static const char *only_if(bool wanted, const char *name)
{
    return wanted ? name : NULL;
}

static void put_row(Document *document, const Window *window, const Hotspot *row, bool ascii)
{
    const uint64_t whole = tally_totals(window->tally)->weight;
    const double weight = (double)row->self;
    const Task *task = row->task;
    const Function *function = row->function;
    const SourceFrame place = function != NULL ? function->place : (SourceFrame){0};
    g_autofree char *marked = place.function != NULL
                                  ? hotspot_line_title(row)
                                  : g_strconcat(row->name, function_marks(function), NULL);
    g_autofree char *owner = task == NULL ? NULL
                                          : g_strdup_printf("%s %d%s", task->process_name,
                                                            task->pid, row->shared ? " +" : "");
    const Cell cells[] = {
        cell_text(row->name),
        cell_share(row->self, whole),
        cell_share(row->total, whole),
        cell_real(weight, unit_format(window->query.profile->unit, weight, ascii)),
        cell_count(row->samples),
        task != NULL && task->pid >= 0 ? cell_id((uint64_t)task->pid) : NO_CELL,
        task != NULL && task->tid >= 0 ? cell_id((uint64_t)task->tid) : NO_CELL,
        row->cpu != SAMPLE_NO_CPU ? cell_id(row->cpu) : NO_CELL,
        cell_text(task != NULL ? task->process_name : NULL),
        cell_flag(row->shared),
        cell_text(owner),
        cell_text(row->module),
        cell_flag(function != NULL && function->inlined),
        cell_flag(function != NULL && function->recursive),
        cell_text(place.function),
        cell_text(place.file),
        place.file != NULL ? cell_id(place.line) : NO_CELL,
        cell_text(marked),
    };
    table_row(document, cells);
}

void report_hotspots(const Output *output, const Window *window, GroupBy group)
{
    const bool functions = group == GROUP_FUNCTION;
    const bool threads = group == GROUP_THREAD;
    const bool lines = group == GROUP_LINE;
    const bool code = functions || lines || group == GROUP_MODULE;
    const bool tasks = threads || group == GROUP_PROCESS;
    /* Text has the name last, where a long one pushes nothing aside. */
    const Column columns[] = {
        {.key = "name"},
        {"self", "self", false},
        {"total", only_if(code, "total"), false},
        {.title = "weight"},
        {"samples", "samples", false},
        {only_if(code || tasks, "pid"), only_if(tasks, "pid"), false},
        {only_if(threads, "tid"), only_if(threads, "tid"), false},
        {.key = only_if(group == GROUP_CPU, "cpu")},
        {only_if(code || threads, "process"), only_if(threads, "process"), true},
        {.key = only_if(code, "shared")},
        {NULL, only_if(code, "process"), true},
        {"module", only_if(functions || lines, "module"), true},
        {.key = only_if(functions, "inlined")},
        {.key = only_if(functions, "recursive")},
        {.key = only_if(lines, "function")},
        {.key = only_if(lines, "file")},
        {.key = only_if(lines, "line")},
        {NULL, group_name(group), true},
    };
    g_autoptr(GArray) rows = hotspots_list(window->tally, group);
    const size_t count = rows_allowed(output, rows->len);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    document_fact(document, "by", NULL, cell_text(group_name(group)));
    table_begin(document, "rows", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++)
        put_row(document, window, &g_array_index(rows, Hotspot, i), output->ascii);
    table_end(document);
    rows_put_omitted(document, rows->len - count, "--limit 0");
}
