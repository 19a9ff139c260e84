/* `report`: the flat table of hotspots. */
#include "drilltop/query/side_columns.h"
#include "header.h"

/* Where the columns of other profiles go: after `samples`. */
#define BESIDE_AT 5

static Cell beside_cell(const SideColumns *beside, const Hotspot *row, size_t index, bool ascii)
{
    const SideColumn *column = side_column(beside, index);
    const double value = side_column_value(beside, row, index);
    return column->tally != NULL ? cell_share((uint64_t)value, tally_totals(column->tally)->weight)
                                 : cell_measure(value, column->unit, ascii);
}

/* The totals, samples and losses of the other profiles. */
static void put_beside(Document *document, const Window *window, const SideColumns *beside)
{
    static const Column columns[] = {{.key = "event"},   {.key = "unit"}, {.key = "total"},
                                     {.key = "samples"}, {.key = "lost"}, {.key = "throttled"}};
    const bool json = document_json(document) != NULL;
    if (json)
        table_begin(document, "beside", columns, G_N_ELEMENTS(columns));
    const SideColumn *column;
    for (size_t i = 0; (column = side_column(beside, i)) != NULL; i++) {
        if (column->tally == NULL)
            continue;
        const Window other = {
            window->store, {column->profile, .part = column->part}, column->tally};
        g_autofree char *description = window_describe_samples(&other);
        document_line(document, description);
        const TallyTotals *totals = tally_totals(column->tally);
        if (json)
            table_row(document,
                      (Cell[]){cell_text(column->title), cell_text(unit_name(column->unit)),
                               cell_count(totals->weight), cell_count(totals->samples),
                               cell_count(totals->losses.lost),
                               cell_count(totals->losses.throttled)});
    }
    if (json)
        table_end(document);
}

static void put_row(Document *document, const Window *window, const SideColumns *beside,
                    const Hotspot *row, bool ascii)
{
    const uint64_t whole = tally_totals(window->tally)->weight;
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
        tally_totals(window->tally)->counts_calls
            ? cell_count(row->self)
            : cell_measure((double)row->self, window->query.profile->unit, ascii),
        cell_count(row->samples),
        task != NULL ? cell_pid(task->pid) : NO_CELL,
        task != NULL ? cell_pid(task->tid) : NO_CELL,
        row->cpu != SAMPLE_NO_CPU ? cell_id(row->cpu) : NO_CELL,
        cell_text(task != NULL ? task->process_name : NULL),
        cell_flag(row->shared),
        cell_text(owner),
        cell_text(row->module),
        cell_flag(function != NULL && function->inlined),
        cell_flag(function != NULL && function->recursive),
        cell_text(function != NULL ? frame_kind_name(function->kind) : NULL),
        cell_text(place.function),
        cell_text(place.file),
        place.file != NULL ? cell_id(place.line) : NO_CELL,
        cell_text(marked),
    };
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Cell));
    g_array_append_vals(all, cells, G_N_ELEMENTS(cells));
    for (guint i = 0; beside != NULL && side_column(beside, i) != NULL; i++)
        g_array_insert_vals(all, BESIDE_AT + i, (Cell[]){beside_cell(beside, row, i, ascii)}, 1);
    table_row(document, (const void *)all->data);
}

void report_hotspots(const Output *output, const Window *window, GroupBy group)
{
    const bool functions = group == GROUP_FUNCTION;
    const Query *query = &window->query;
    const bool threads =
        group == GROUP_THREAD ||
        (group == GROUP_LABEL &&
         profile_find_typed_label(query->profile, query->group_label, LABEL_TASK) >= 0);
    const bool lines = group == GROUP_LINE;
    const bool code = functions || lines || group == GROUP_MODULE;
    const bool tasks = threads || group == GROUP_PROCESS;
    const bool counts = tally_totals(window->tally)->counts_calls;
    /* Text has the name last, where a long one pushes nothing aside. */
    const Column columns[] = {
        {.key = "name"},
        {"self", "self", false},
        {"total", only_if(code && !counts, "total"), false},
        {.title = counts ? "calls" : "weight"},
        {"samples", only_if(!counts, "samples"), false},
        {only_if(code || tasks, "pid"), only_if(tasks, "pid"), false},
        {only_if(threads, "tid"), only_if(threads, "tid"), false},
        {.key = only_if(group == GROUP_CPU, "cpu")},
        {only_if(code || threads, "process"), only_if(threads, "process"), true},
        {.key = only_if(code, "shared")},
        {NULL, only_if(code, "process"), true},
        {"module", only_if(functions || lines, "module"), true},
        {.key = only_if(functions, "inlined")},
        {.key = only_if(functions, "recursive")},
        {.key = only_if(functions && output->format == FORMAT_JSON, "language")},
        {.key = only_if(lines, "function")},
        {.key = only_if(lines, "file")},
        {.key = only_if(lines, "line")},
        {NULL, group_name(group, window->tally), true},
    };
    g_autoptr(GArray) rows = hotspots_list(window->tally, group);
    g_autoptr(SideColumns) beside =
        window->beside != NULL
            ? side_columns_new(window->store, &window->query, window->beside, group, rows)
            : NULL;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Column));
    g_array_append_vals(all, columns, G_N_ELEMENTS(columns));
    const SideColumn *extra;
    for (guint i = 0; beside != NULL && (extra = side_column(beside, i)) != NULL; i++)
        g_array_insert_vals(all, BESIDE_AT + i, (&(Column){extra->key, extra->title, false}), 1);
    const size_t count = rows_allowed(output, rows->len);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    document_fact(document, "by", NULL, cell_text(group_name(group, window->tally)));
    if (beside != NULL)
        put_beside(document, window, beside);
    table_begin(document, "rows", (const void *)all->data, all->len);
    for (size_t i = 0; i < count; i++)
        put_row(document, window, beside, &g_array_index(rows, Hotspot, i), output->ascii);
    table_end(document);
    rows_put_omitted(document, rows->len - count, "--limit 0");
}
