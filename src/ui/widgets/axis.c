#include "axis.h"

#include <time.h>

#include "captions.h"

#define TICK_MIN_CELLS 14
#define MINUTE_NS (60 * NS_PER_S)
#define DAY_NS (24 * 60 * MINUTE_NS)

/* Since 1970 on the local clock, whose offset changes with summer time. */
static uint64_t local_ns(const Store *store, uint64_t time_ns)
{
    const int64_t wall_ns = store_wall_ns(store, time_ns);
    struct tm local = {0};
    localtime_r(&(time_t){wall_ns / (int64_t)NS_PER_S}, &local);
    return (uint64_t)wall_ns + (uint64_t)local.tm_gmtoff * NS_PER_S;
}

static ShortText caption_tick(const Store *store, uint64_t time_ns, uint64_t step_ns, bool with_day)
{
    if (step_ns >= DAY_NS || local_ns(store, time_ns) % DAY_NS == 0)
        return caption_date(store, time_ns, CAPTION_DAY);
    const ShortText clock = step_ns >= MINUTE_NS ? caption_date(store, time_ns, "%R")
                                                 : caption_clock(store, time_ns, step_ns);
    return with_day ? caption_with_day(store, time_ns, clock) : clock;
}

/* Ticks stand at round times of the local clock. Midnight and the first of them name the day. */
static void draw_ticks(Canvas *canvas, Rect line, const Timeline *timeline)
{
    const Store *store = timeline->store;
    const uint64_t step_ns = timeline_round_ns(timeline->cell_ns * TICK_MIN_CELLS);
    const bool several_days = caption_needs_day(store);
    const int64_t cursor =
        timeline->following ? -1 : timeline_column(timeline, timeline->cursor_ns);
    int free_from = 0;
    for (int x = (int)CLAMP(-timeline->first_cell, 0, line.width); x < line.width; x++) {
        const uint64_t from_ns =
            store_run(store)->start_ns + (uint64_t)(timeline->first_cell + x) * timeline->cell_ns;
        const uint64_t ahead_ns = (step_ns - local_ns(store, from_ns) % step_ns) % step_ns;
        if (ahead_ns >= timeline->cell_ns || x < free_from)
            continue;
        const ShortText caption =
            caption_tick(store, from_ns + ahead_ns, step_ns, several_days && free_from == 0);
        canvas_put(canvas, line.x + x, line.y, ROLE_LINE, U'┴');
        Rect room = {line.x + x + 1, line.y, line.width - x - 1, 1};
        /* With the cursor's mark in it, a time could be misread. */
        const int length = (int)strlen(caption.text);
        if (length > room.width || (cursor > x && cursor <= x + length))
            continue;
        canvas_text(canvas, &room, ROLE_FAINT, caption.text);
        free_from = room.x - line.x;
    }
}

static Rect columns_of(Rect area, int64_t first, int64_t last)
{
    first = CLAMP(first, 0, area.width);
    last = CLAMP(last, first - 1, area.width - 1);
    return (Rect){area.x + (int)first, area.y, (int)(last - first + 1), area.height};
}

void axis_draw(Canvas *canvas, Rect plots, const Timeline *timeline)
{
    const Rect whole = plots;
    const Rect line = rect_take_bottom(&plots, 1);
    if (line.height == 0)
        return;
    canvas_put(canvas, line.x - 1, line.y, ROLE_LINE, U'└');
    canvas_fill(canvas, line, ROLE_LINE, U'─');
    if (range_length_ns(store_span(timeline->store)) == 0)
        return;
    draw_ticks(canvas, line, timeline);
    const bool selected = range_length_ns(timeline->selection) > 0;
    if (selected) {
        const CellRange columns = timeline_columns(timeline, timeline->selection);
        canvas_backdrop(canvas, columns_of(whole, columns.first, columns.last), ROLE_SELECTION);
        /* Shown on the axis too, for terminals that have neither colour nor reverse video. */
        const Rect under = columns_of(line, columns.first, columns.last);
        for (int x = under.x; x < under.x + under.width; x++)
            if (canvas_row(canvas, line.y)[x].role == ROLE_LINE)
                canvas_put(canvas, x, line.y, ROLE_ACCENT, U'━');
    }
    if (!timeline->following) {
        const int64_t column = timeline_column(timeline, timeline->cursor_ns);
        canvas_backdrop(canvas, columns_of(plots, column, column), ROLE_CURSOR);
        canvas_fill(canvas, columns_of(line, column, column), ROLE_ACCENT, U'▲');
    }
}
