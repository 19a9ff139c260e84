#include "hot_table.h"

#include "captions.h"
#include "drilltop/base/text.h"
#include "plot.h"

#define SHARE_COLUMNS 6
#define CALLS_COLUMNS 13
#define AMOUNT_COLUMNS 9
#define NAME_MAX_COLUMNS 100
#define NAME_MIN_COLUMNS 18
#define BESIDE_MAX_COLUMNS 24

/* A width of 0 leaves the column out. */
typedef struct {
    int self;
    int total;
    int bar;
    int name;
    int module;
    int process;
    int amounts;
    size_t beside_count; /* those that fit */
} HotTableColumns;

static HotTableColumns plan_columns(int width, GroupBy group, bool calls)
{
    group = group == GROUP_LINE ? GROUP_FUNCTION : group;
    const bool code = group == GROUP_FUNCTION || group == GROUP_MODULE;
    const int side = CLAMP(width / 6, 13, 26);
    HotTableColumns columns = {
        .self = calls ? CALLS_COLUMNS : SHARE_COLUMNS,
        .total = code && !calls && width >= 48 ? SHARE_COLUMNS : 0,
        .bar = width >= 32 ? CLAMP(width / 12, 6, 16) : 0,
        .module = group == GROUP_FUNCTION && width >= 56 ? side : 0,
        .process = (code || group == GROUP_THREAD) && width >= 72 ? side + 3 : 0,
        .amounts = !calls && width >= (group == GROUP_FUNCTION ? 130 : 72) ? AMOUNT_COLUMNS : 0,
    };
    const int others[] = {columns.self,    columns.total,   columns.bar,    columns.module,
                          columns.process, columns.amounts, columns.amounts};
    columns.name = width;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        columns.name -= others[i] > 0 ? others[i] + 1 : 0;
    columns.name = MIN(columns.name, NAME_MAX_COLUMNS);
    return columns;
}

static int beside_width(const SideColumn *column)
{
    g_autofree char *title = text_safe(column->title, true);
    return CLAMP((int)strlen(title) + 1, SHARE_COLUMNS, BESIDE_MAX_COLUMNS);
}

/* The user asked for the side columns, so all columns but the name are dropped to fit them. */
static HotTableColumns plan_with_beside(int width, const HotTable *table)
{
    size_t count = 0;
    for (const SideColumn *column;
         table->side_columns && (column = side_column(table->side_columns, count)); count++) {
        if (width - beside_width(column) - 1 < SHARE_COLUMNS + 1 + NAME_MIN_COLUMNS)
            break;
        width -= beside_width(column) + 1;
    }
    HotTableColumns columns =
        plan_columns(width, table->grouping.by, tally_totals(table->tally)->counts_calls);
    columns.beside_count = count;
    return columns;
}

/* With no row, the titles. */
static void draw_beside(Canvas *canvas, Rect *line, const SideColumns *side_columns, size_t count,
                        const Hotspot *row)
{
    for (size_t i = 0; i < count; i++) {
        const SideColumn *column = side_column(side_columns, i);
        if (row == NULL) {
            canvas_number(canvas, line, beside_width(column), ROLE_FAINT, column->title);
            continue;
        }
        const double value = side_column_value(side_columns, row, i);
        const ShortText text =
            column->tally != NULL
                ? caption_share((uint64_t)value, tally_totals(column->tally)->weight)
                : unit_format(column->unit, value, canvas->ascii);
        canvas_number(canvas, line, beside_width(column), value > 0 ? ROLE_TEXT : ROLE_FAINT,
                      text.text);
    }
}

char *hot_table_row_name(const Hotspot *row, Grouping grouping)
{
    const GroupBy group = grouping.by;
    if (hotspot_is_task(row, group))
        return g_strdup_printf("%s %d", row->name,
                               group == GROUP_PROCESS ? row->task->pid : row->task->tid);
    if (group == GROUP_LINE)
        return hotspot_line_title(row);
    if (group == GROUP_CPU && row->cpu != SAMPLE_NO_CPU)
        return g_strdup_printf("CPU %u", row->cpu);
    return grouping_value(grouping, row);
}

static Role heading_role(const HotTable *table, const RowList *list, SortBy sort)
{
    return table->sort == sort && !list->only_scrolls ? ROLE_ACCENT : ROLE_FAINT;
}

static void draw_heading(Canvas *canvas, Rect line, const HotTable *table, const RowList *list,
                         const HotTableColumns *columns)
{
    canvas_number(canvas, &line, columns->self, heading_role(table, list, SORT_SELF),
                  tally_totals(table->tally)->counts_calls ? "calls" : "self");
    if (columns->total > 0)
        canvas_number(canvas, &line, columns->total, heading_role(table, list, SORT_TOTAL),
                      "total");
    if (columns->amounts > 0) {
        canvas_number(canvas, &line, columns->amounts, ROLE_FAINT, "weight");
        canvas_number(canvas, &line, columns->amounts, ROLE_FAINT, "samples");
    }
    draw_beside(canvas, &line, table->side_columns, columns->beside_count, NULL);
    if (columns->bar > 0)
        rect_take_left(&line, columns->bar + 1);
    const bool cut =
        table->side_columns != NULL && side_column(table->side_columns, columns->beside_count);
    g_autofree char *title = cut && table->grouping.label != NULL
                                 ? g_strdup(table->grouping.label->name)
                                 : grouping_title(table->grouping);
    g_autofree char *name = g_strconcat(title, cut ? " (widen)" : "", NULL);
    canvas_column(canvas, &line, columns->name, heading_role(table, list, SORT_NAME), name);
    if (columns->module > 0)
        canvas_column(canvas, &line, columns->module, ROLE_FAINT, "module");
    if (columns->process > 0)
        canvas_column(canvas, &line, columns->process, ROLE_FAINT, "process");
}

/* A long name is cut rather than the id, which tells rows apart. */
static void draw_task(Canvas *canvas, Rect column, Role role, const char *name, int32_t id,
                      bool shared)
{
    g_autofree char *suffix = g_strdup_printf(" %d%s", id, shared ? "+" : "");
    const int reserved = rect_take_right(&column, (int)strlen(suffix)).width;
    canvas_text(canvas, &column, role, name);
    column.width += reserved;
    canvas_text(canvas, &column, ROLE_FAINT, suffix);
}

static void draw_name(Canvas *canvas, Rect column, const Hotspot *row, Grouping grouping)
{
    const GroupBy group = grouping.by;
    if (hotspot_is_task(row, group)) {
        draw_task(canvas, column, ROLE_TEXT, row->name,
                  group == GROUP_PROCESS ? row->task->pid : row->task->tid, false);
        return;
    }
    g_autofree char *name = hot_table_row_name(row, grouping);
    caption_draw_function(canvas, column, name, group == GROUP_LINE ? NULL : row->function, false);
}

static void draw_row(Canvas *canvas, Rect line, const HotTable *table, const Hotspot *row,
                     const HotTableColumns *columns)
{
    const TallyTotals *totals = tally_totals(table->tally);
    const bool by_total = table->sort == SORT_TOTAL && columns->total > 0;
    canvas_number(canvas, &line, columns->self, by_total ? ROLE_FAINT : ROLE_TEXT,
                  (totals->counts_calls ? unit_format_exact(row->self)
                                        : caption_share(row->self, totals->weight))
                      .text);
    if (columns->total > 0)
        canvas_number(canvas, &line, columns->total, by_total ? ROLE_TEXT : ROLE_FAINT,
                      caption_share(row->total, totals->weight).text);
    if (columns->amounts > 0) {
        canvas_number(
            canvas, &line, columns->amounts, ROLE_FAINT,
            row->self > 0 ? unit_format(table->unit, (double)row->self, canvas->ascii).text : "-");
        canvas_number(canvas, &line, columns->amounts, ROLE_FAINT,
                      row->self > 0 ? unit_format_exact(row->samples).text : "-");
    }
    draw_beside(canvas, &line, table->side_columns, columns->beside_count, row);
    if (columns->bar > 0) {
        plot_draw_bar(canvas, &line, columns->bar, by_total ? row->total : row->self,
                      totals->weight);
        rect_take_left(&line, 1);
    }
    draw_name(canvas, rect_take_left(&line, columns->name), row, table->grouping);
    rect_take_left(&line, 1);
    if (columns->module > 0)
        canvas_column(canvas, &line, columns->module, ROLE_FAINT, row->module);
    if (columns->process > 0 && row->task != NULL)
        draw_task(canvas, rect_take_left(&line, columns->process), ROLE_TEXT,
                  row->task->process_name, row->task->pid, row->shared);
}

void hot_table_draw(Canvas *canvas, Rect area, const HotTable *table, RowList *list)
{
    const HotTableColumns columns = plan_with_beside(area.width - 2, table);
    draw_heading(canvas, rect_take_line(&area), table, list, &columns);
    list_layout(list, table->rows->len, area);
    Rect line;
    for (guint i = list->top; list_line(list, canvas, i, &line); i++)
        draw_row(canvas, line, table, &g_array_index(table->rows, Hotspot, i), &columns);
}
