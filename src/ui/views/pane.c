#include "pane.h"

#include "../widgets/captions.h"
#include "../widgets/hot_table.h"
#include "drilltop/query/leaders.h"

#define SIDE_TABLE_COLUMNS 42
#define MAIN_TABLE_MIN_COLUMNS 100

static void drop_rows(Pane *pane)
{
    for (size_t i = 0; i < GROUP_COUNT; i++)
        g_clear_pointer(&pane->rows[i], g_array_unref);
}

static void draw_table(Pane *pane, App *app, Rect area, GroupBy group)
{
    Canvas *canvas = &app->canvas;
    /* Listing a large tally takes long enough to keep a key waiting. */
    if (pane->rows[group] == NULL && !store_interrupted(app->store))
        pane->rows[group] = hotspots_list_with_self(pane->cached.tally, group, app->store);
    if (pane->rows[group] == NULL) {
        caption_draw_reading(canvas, area);
        return;
    }
    const HotTable table = {pane->rows[group],
                            {group},
                            SORT_SELF,
                            pane->cached.tally,
                            .unit = pane->cached.profile->unit};
    hot_table_draw(canvas, area, &table, &(RowList){.only_scrolls = true});
}

static void draw_step(Canvas *canvas, Rect line, const Scope *scope)
{
    if (scope->trail != NULL)
        canvas_printf(canvas, &line, ROLE_ACCENT, "  in %s", scope_last_step(scope));
}

PaneKind pane_kind(const Pane *pane, const Store *store)
{
    if (store_usage_end_ns(store) == 0)
        return PANE_FUNCTIONS;
    return pane->chosen == PANE_FUNCTIONS && store_profile(store, 0) == NULL ? PANE_PROCESSES
                                                                             : pane->chosen;
}

static void draw_processes(Pane *pane, App *app, const Scope *scope, Rect line, Rect area)
{
    Canvas *canvas = &app->canvas;
    cached_processes_update(
        &pane->processes, app->store, scope, pane_kind(pane, app->store) == PANE_CGROUPS,
        chart_process_key(charts_at(&app->charts, app->charts.focus)), app->now_ns);
    const ProcessTable *table = pane->processes.table;
    if (table == NULL) {
        caption_draw_reading(canvas, area);
        return;
    }
    process_table_draw_count(canvas, &line, table, table->rows);
    if (store_profile(app->store, 0) == NULL)
        canvas_text(canvas, &line, ROLE_FAINT, "  Nothing was sampled.");
    if (scope->filter.cpu == FILTER_ANY)
        draw_step(canvas, line, scope);
    process_table_draw(canvas, area, &pane->processes, table->rows,
                       &(RowList){.only_scrolls = true});
}

/* Under a chart of disks or memory, a line on the processes that used them most. */
static void draw_leaders(Pane *pane, App *app, const Scope *scope, Rect *area)
{
    const Chart *chart = charts_at(&app->charts, app->charts.focus);
    const ProcessKey key = chart_process_key(chart);
    if (area->height < 3 || !process_key_adds_to_samples(key) || chart->kind != CHART_METRIC)
        return;
    cached_processes_update(&pane->processes, app->store, scope, false, key, app->now_ns);
    const ProcessTable *table = pane->processes.table;
    g_autofree char *leaders = table != NULL ? leaders_describe(table, key) : NULL;
    if (leaders == NULL)
        return;
    Rect line = rect_take_line(area);
    canvas_text(&app->canvas, &line, ROLE_TEXT, leaders);
}

void pane_draw(Pane *pane, App *app, const Scope *scope, Rect area)
{
    static const GroupBy side_groups[] = {GROUP_PROCESS, GROUP_MODULE};
    Canvas *canvas = &app->canvas;
    app_scope(app, scope);
    if (range_length_ns(scope->window) == 0)
        return;
    Rect line = rect_take_line(&area);
    caption_draw_window(canvas, &line, app->store, scope->window);
    rect_take_left(&line, 2);
    if (pane_kind(pane, app->store) != PANE_FUNCTIONS) {
        draw_processes(pane, app, scope, line, area);
        return;
    }
    if (app_update_tally(app, &pane->cached, scope))
        drop_rows(pane);
    caption_draw_totals(canvas, &line, &pane->cached);
    draw_step(canvas, line, scope);
    draw_leaders(pane, app, scope, &area);
    caption_draw_context(canvas, &area, &pane->cached);
    if (caption_draw_no_samples(canvas, area, &pane->cached))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(side_groups); i++) {
        if (area.width < MAIN_TABLE_MIN_COLUMNS + SIDE_TABLE_COLUMNS)
            break;
        Rect side = rect_take_right(&area, SIDE_TABLE_COLUMNS);
        canvas_fill(canvas, rect_take_left(&side, 1), ROLE_LINE, U'│');
        draw_table(pane, app, side, side_groups[i]);
    }
    draw_table(pane, app, area, GROUP_FUNCTION);
}

void pane_clear(Pane *pane)
{
    drop_rows(pane);
    cached_tally_clear(&pane->cached);
    cached_processes_clear(&pane->processes);
}
