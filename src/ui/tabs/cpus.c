/*
 * Every CPU's load in the window, as a grid. It comes from counters; Enter opens a CPU's samples.
 */
#include <math.h>

#include "../app/app.h"
#include "../widgets/list.h"
#include "../widgets/plot.h"
#include "tab.h"

#define CAPTION_COLUMNS 6
#define NARROW_CELL_COLUMNS 4
#define WIDE_CELL_COLUMNS 8
#define MAX_CPUS_A_ROW 32
#define LIT_PERCENT 10
#define BOLD_PERCENT 50

typedef struct {
    uint32_t number;
    Summary load;
} CpuLoad;

typedef struct {
    GArray *cpus; /* of Cpu, by number */
    guint chosen;
    guint per_row;
    int cell_columns;
    RowList rows;
} CpusTab;

static const CpuLoad *cpu_at(const CpusTab *grid, guint index)
{
    return index < grid->cpus->len ? &g_array_index(grid->cpus, CpuLoad, index) : NULL;
}

static void clear(void *state)
{
    g_clear_pointer(&((CpusTab *)state)->cpus, g_array_unref);
}

static void load(void *state, const TabContext *context)
{
    CpusTab *grid = state;
    Charts *charts = &context->app->charts;
    const bool first = grid->cpus == NULL;
    const int32_t wanted = context->query.filter.cpu;
    const CoreSeries *busiest = charts_busiest_core(charts, context->query.window);
    clear(grid);
    grid->cpus = g_array_new(false, false, sizeof(CpuLoad));
    grid->per_row = MAX(grid->per_row, 1);
    for (guint i = 0; i < charts->cores->len; i++) {
        CoreSeries *core = &g_array_index(charts->cores, CoreSeries, i);
        const CpuLoad cpu = {core->number, charts_core_load(charts, core, context->query.window)};
        g_array_append_val(grid->cpus, cpu);
        if (first && (wanted != FILTER_ANY ? core->number == (uint32_t)wanted : core == busiest))
            grid->chosen = i;
    }
}

/* Rows are as long as fit, but shorter where all CPUs can then be shown in wide cells. */
static void lay_out(CpusTab *grid, Rect area)
{
    const int room = area.width - CAPTION_COLUMNS - 2;
    grid->per_row = MAX_CPUS_A_ROW;
    while (grid->per_row > 1 && (int)grid->per_row * NARROW_CELL_COLUMNS > room)
        grid->per_row /= 2;
    while (grid->per_row > FEW_CPUS && (int)grid->per_row * WIDE_CELL_COLUMNS > room &&
           grid->per_row / 2 * (guint)area.height >= grid->cpus->len)
        grid->per_row /= 2;
    grid->cell_columns = CLAMP(room / (int)grid->per_row, 1, WIDE_CELL_COLUMNS);
    grid->rows.unfocused = true;
    grid->rows.chosen = grid->chosen / grid->per_row;
    list_layout(&grid->rows, (grid->cpus->len + grid->per_row - 1) / grid->per_row, area);
}

static void draw_cell(Canvas *canvas, Rect cell, const CpuLoad *cpu)
{
    const double percent = cpu->load.mean;
    if (cell.width > 0)
        plot_draw_heat(canvas, rect_take_right(&cell, 1).x, cell.y, percent);
    g_autofree char *text = isnan(percent) ? g_strdup("-") : g_strdup_printf("%.0f", percent);
    canvas_text_right(canvas, &cell,
                      percent >= BOLD_PERCENT  ? ROLE_TITLE
                      : percent >= LIT_PERCENT ? ROLE_TEXT
                                               : ROLE_FAINT,
                      text);
}

static void draw_row(const CpusTab *grid, Canvas *canvas, Rect line, guint first)
{
    canvas_number(canvas, &line, CAPTION_COLUMNS - 1, ROLE_ACCENT,
                  unit_format_exact(cpu_at(grid, first)->number).text);
    for (guint i = first; i < MIN(first + grid->per_row, grid->cpus->len); i++) {
        const Rect cell = rect_take_left(&line, grid->cell_columns);
        if (i == grid->chosen)
            canvas_backdrop(canvas, cell, ROLE_ROW);
        draw_cell(canvas, cell, cpu_at(grid, i));
    }
}

static void draw_heading(const CpusTab *grid, Canvas *canvas, Rect line)
{
    const CpuLoad *cpu = cpu_at(grid, grid->chosen);
    canvas_printf(canvas, &line, ROLE_ACCENT, " CPU %u", cpu->number);
    if (isnan(cpu->load.mean))
        canvas_text(canvas, &line, ROLE_TEXT, ": no data  ");
    else
        canvas_printf(canvas, &line, ROLE_TEXT, ": avg %s, max %s  ",
                      unit_format(UNIT_PERCENT, cpu->load.mean, true).text,
                      unit_format(UNIT_PERCENT, cpu->load.max, true).text);
    canvas_printf(canvas, &line, ROLE_FAINT, "Percent busy on average, %u CPUs a row",
                  MIN(grid->per_row, grid->cpus->len));
}

static void draw(void *state, G_GNUC_UNUSED const TabContext *context, Canvas *canvas, Rect area)
{
    CpusTab *grid = state;
    if (grid->cpus->len == 0) {
        canvas_paragraph(canvas, &area, ROLE_FAINT, "   This recording has no load for each CPU.");
        return;
    }
    const Rect heading = rect_take_top(&area, 1);
    lay_out(grid, area);
    draw_heading(grid, canvas, heading);
    Rect line;
    for (guint row = grid->rows.top; list_line(&grid->rows, canvas, row, &line); row++)
        draw_row(grid, canvas, line, row * grid->per_row);
}

/* The next in the order of load, and after the idlest the busiest. */
static guint next_busiest(const CpusTab *grid)
{
    const double from = fmax(cpu_at(grid, grid->chosen)->load.mean, 0);
    guint next = G_MAXUINT;
    guint busiest = 0;
    for (guint i = 0; i < grid->cpus->len; i++) {
        const double load = fmax(cpu_at(grid, i)->load.mean, 0);
        const bool later = load < from || (load == from && i > grid->chosen);
        if (later && (next == G_MAXUINT || load > fmax(cpu_at(grid, next)->load.mean, 0)))
            next = i;
        if (load > fmax(cpu_at(grid, busiest)->load.mean, 0))
            busiest = i;
    }
    return next != G_MAXUINT ? next : busiest;
}

static bool request(void *state, G_GNUC_UNUSED const TabContext *context, Request request)
{
    CpusTab *grid = state;
    const guint column = grid->chosen % grid->per_row;
    if (grid->cpus->len == 0)
        return false;
    grid->rows.chosen = grid->chosen / grid->per_row;
    if (request == REQUEST_LEFT)
        grid->chosen -= grid->chosen > 0;
    else if (request == REQUEST_RIGHT)
        grid->chosen++;
    else if (request == REQUEST_HOTTEST)
        grid->chosen = next_busiest(grid);
    else if (list_request(&grid->rows, request))
        grid->chosen = grid->rows.chosen * grid->per_row + column;
    else
        return false;
    grid->chosen = MIN(grid->chosen, grid->cpus->len - 1);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    CpusTab *grid = state;
    if (grid->cpus->len == 0 || grid->cell_columns == 0)
        return false;
    const guint before = grid->chosen;
    const bool pressed =
        mouse->action == MOUSE_PRESS && rect_holds(grid->rows.area, mouse->x, mouse->y);
    const int pointed = (mouse->x - grid->rows.area.x - 1 - CAPTION_COLUMNS) / grid->cell_columns;
    const guint column =
        pressed ? (guint)CLAMP(pointed, 0, (int)grid->per_row - 1) : before % grid->per_row;
    list_mouse(&grid->rows, mouse);
    grid->chosen = MIN(grid->rows.chosen * grid->per_row + column, grid->cpus->len - 1);
    return pressed && grid->chosen == before;
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const CpusTab *grid = state;
    const CpuLoad *cpu = cpu_at(grid, grid->chosen);
    if (cpu == NULL)
        return (TabItem){0};
    filter->cpu = (int32_t)cpu->number;
    return (TabItem){.name = g_strdup_printf("CPU %u", cpu->number)};
}

static bool applies(const App *app)
{
    return app->charts.cores->len > FEW_CPUS;
}

static const Hint hints[] = {{REQUEST_ENTER, "drill"},
                             {REQUEST_HOTTEST, "next busiest"},
                             {REQUEST_LEFT, "move", REQUEST_RIGHT},
                             {REQUEST_BACK},
                             {REQUEST_NEXT_TAB},
                             {REQUEST_TIMELINE},
                             {0}};

const TabClass cpus_tab = {
    .title = "CPUs",
    .opened_by = REQUEST_CPUS,
    .applies = applies,
    .flags = TAB_NEEDS_NO_SAMPLES,
    .state_bytes = sizeof(CpusTab),
    .hints = hints,
    .load = load,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};
