#include "process_table.h"

#define BYTES_COLUMNS 9

char *process_row_name(const ProcessTable *table, const ProcessRow *row)
{
    if (row->task.pid != 0)
        return g_strdup_printf("%s %d", row->task.process_name, row->task.pid);
    return g_strdup(table->by_cgroup && row->unit[0] != '\0' ? row->unit : row->task.process_name);
}

void process_table_draw_count(Canvas *canvas, Rect *line, const ProcessTable *table,
                              const GArray *rows)
{
    uint64_t count = 0;
    uint64_t exited = 0;
    for (guint i = 0; i < rows->len; i++) {
        const ProcessRow *row = &g_array_index(rows, ProcessRow, i);
        count += row->count;
        exited += (row->usage.flags & USAGE_EXITED) != 0 ? row->count : 0;
    }
    canvas_printf(canvas, line, ROLE_TEXT, "%s process%s", unit_format_exact(count).text,
                  count == 1 ? "" : "es");
    if (table->by_cgroup)
        canvas_printf(canvas, line, ROLE_TEXT, " in %u cgroup%s", rows->len,
                      rows->len == 1 ? "" : "s");
    else if (exited > 0)
        canvas_printf(canvas, line, ROLE_FAINT, " (%s exited)", unit_format_exact(exited).text);
}

typedef enum {
    FIELD_PID,
    FIELD_USER,
    FIELD_CPU,
    FIELD_RSS,
    FIELD_GROWTH,
    FIELD_FAULTS,
    FIELD_MAJOR,
    FIELD_IO,
    FIELD_READ,
    FIELD_WRITTEN,
    FIELD_THREADS,
    FIELD_UNIT,
    FIELD_COUNT,
} ProcessField;

/* A column shows on screens from the first width up to the second, and whenever it is sorted by. */
static const struct {
    const char *title;
    int columns;
    ProcessKey key;
    int from_width;
    int to_width;
} fields[FIELD_COUNT] = {
    [FIELD_PID] = {"pid", 7, PROCESS_KEY_PID, 0, INT_MAX},
    [FIELD_USER] = {"user", 8, PROCESS_KEY_USER, 76, INT_MAX},
    [FIELD_CPU] = {"cpu", 6, PROCESS_KEY_CPU, 0, INT_MAX},
    [FIELD_RSS] = {"rss", BYTES_COLUMNS, PROCESS_KEY_RSS, 44, INT_MAX},
    [FIELD_GROWTH] = {"growth", BYTES_COLUMNS, PROCESS_KEY_GROWTH, 54, INT_MAX},
    [FIELD_FAULTS] = {"faults", 6, PROCESS_KEY_FAULTS, 60, INT_MAX},
    [FIELD_MAJOR] = {"major", 6, PROCESS_KEY_COUNT, 140, INT_MAX},
    [FIELD_IO] = {"disk", BYTES_COLUMNS, PROCESS_KEY_IO, 70, 130},
    [FIELD_READ] = {"read", BYTES_COLUMNS, PROCESS_KEY_IO, 130, INT_MAX},
    [FIELD_WRITTEN] = {"dirtied", BYTES_COLUMNS, PROCESS_KEY_IO, 130, INT_MAX},
    [FIELD_THREADS] = {"thr", 4, PROCESS_KEY_THREADS, 90, INT_MAX},
    [FIELD_UNIT] = {"unit", 22, PROCESS_KEY_COUNT, 120, INT_MAX},
};

static ShortText amount_caption(Unit unit, uint64_t amount)
{
    return amount > 0 ? unit_format(unit, (double)amount, true) : (ShortText){"0"};
}

static ShortText io_caption(const Usage *usage, uint64_t bytes)
{
    return (usage->flags & USAGE_NO_IO) != 0 && bytes == 0 ? (ShortText){"?"}
                                                           : amount_caption(UNIT_BYTES, bytes);
}

static ShortText number_caption(const ProcessTable *table, const ProcessRow *row,
                                ProcessField field)
{
    const Usage *usage = &row->usage;
    const uint64_t *amounts = usage->amounts;
    ShortText caption = {"0"};
    switch (field) {
    case FIELD_PID:
        if (row->task.pid != 0)
            g_snprintf(caption.text, sizeof caption.text, "%d", row->task.pid);
        else
            g_snprintf(caption.text, sizeof caption.text, "%.20s%s",
                       unit_format_exact(row->count).text, table->by_cgroup ? "" : "x");
        return caption;
    case FIELD_CPU:
        if (amounts[AMOUNT_CPU_NS] == 0)
            return caption;
        const double percent = process_cpu_percent(table, row);
        g_snprintf(caption.text, sizeof caption.text, "%.*f%%", percent < 999 ? 1 : 0, percent);
        return percent < 0.05 ? (ShortText){"<0.1%"} : caption;
    case FIELD_RSS:
        return amount_caption(UNIT_BYTES, usage->rss_bytes);
    case FIELD_GROWTH:
        return process_growth_label(row);
    case FIELD_FAULTS:
        return amount_caption(UNIT_COUNT,
                              amounts[AMOUNT_MINOR_FAULTS] + amounts[AMOUNT_MAJOR_FAULTS]);
    case FIELD_MAJOR:
        return amount_caption(UNIT_COUNT, amounts[AMOUNT_MAJOR_FAULTS]);
    case FIELD_IO:
        return io_caption(usage, amounts[AMOUNT_READ_BYTES] + usage_written_bytes(usage));
    case FIELD_READ:
        return io_caption(usage, amounts[AMOUNT_READ_BYTES]);
    case FIELD_WRITTEN:
        return io_caption(usage, usage_written_bytes(usage));
    default:
        return amount_caption(UNIT_COUNT, usage->threads);
    }
}

/*
 * The process name, then its command line without the first word if that is only the name's path.
 */
static void draw_name(Canvas *canvas, Rect line, const ProcessTable *table, const ProcessRow *row)
{
    const Task *task = &row->task;
    const bool exited = (row->usage.flags & USAGE_EXITED) != 0;
    if (table->by_cgroup) {
        canvas_name(canvas, &line, exited ? ROLE_FAINT : ROLE_TEXT, task->process_name);
        return;
    }
    canvas_text(canvas, &line, exited ? ROLE_FAINT : ROLE_TITLE, task->process_name);
    if (exited)
        canvas_text(canvas, &line, ROLE_WARNING, " (exited)");
    const size_t program_length = strcspn(task->command, " ");
    g_autofree char *program = g_strndup(task->command, program_length);
    g_autofree char *base = g_path_get_basename(program);
    const char *rest = task->command + (strcmp(base, task->process_name) == 0 ? program_length : 0);
    if (rest[0] != '\0' && line.width > 4)
        canvas_printf(canvas, &line, ROLE_FAINT, " %s%s",
                      (row->usage.flags & USAGE_OLD_COMMAND) != 0 ? OLD_COMMAND_MARK : "",
                      rest + (rest[0] == ' '));
}

/* With no row, the heading. */
static void draw_line(Canvas *canvas, Rect line, const CachedProcesses *cached,
                      const ProcessRow *row, const bool *shown)
{
    const ProcessTable *table = cached->table;
    for (ProcessField field = 0; field < FIELD_COUNT; field++) {
        if (!shown[field])
            continue;
        const bool words = field == FIELD_USER || field == FIELD_UNIT;
        const ShortText number =
            row != NULL && !words ? number_caption(table, row, field) : (ShortText){""};
        const char *text = field == FIELD_PID && table->by_cgroup ? "procs" : fields[field].title;
        Role role = fields[field].key == cached->key ? ROLE_ACCENT : ROLE_FAINT;
        if (row != NULL) {
            text = !words ? number.text : field == FIELD_USER ? row->task.user : row->unit;
            role = words || field == FIELD_PID || strcmp(text, "0") == 0 ? ROLE_FAINT : ROLE_TEXT;
        }
        (words ? canvas_column : canvas_number)(canvas, &line, fields[field].columns, role, text);
    }
    if (row != NULL)
        draw_name(canvas, line, table, row);
    else
        canvas_text(canvas, &line, cached->key == PROCESS_KEY_NAME ? ROLE_ACCENT : ROLE_FAINT,
                    table->by_cgroup ? "cgroup" : "command");
}

static bool has_units(const GArray *rows)
{
    for (guint i = 0; i < rows->len; i++)
        if (g_array_index(rows, ProcessRow, i).unit[0] != '\0')
            return true;
    return false;
}

void process_table_draw(Canvas *canvas, Rect area, const CachedProcesses *cached,
                        const GArray *rows, RowList *list)
{
    bool shown[FIELD_COUNT];
    for (ProcessField field = 0; field < FIELD_COUNT; field++)
        shown[field] = area.width < fields[field].to_width &&
                       (area.width >= fields[field].from_width ||
                        (fields[field].key == cached->key &&
                         fields[field].from_width < fields[FIELD_READ].from_width));
    shown[FIELD_UNIT] = shown[FIELD_UNIT] && has_units(rows);

    Rect line = rect_take_line(&area);
    draw_line(canvas, line, cached, NULL, shown);
    list_layout(list, rows->len, area);
    for (guint i = list->top; list_line(list, canvas, i, &line); i++)
        draw_line(canvas, line, cached, &g_array_index(rows, ProcessRow, i), shown);
}
