/* The window's heap at a glance. Each figure leads to its own profile. */
#include "drilltop/query/heap.h"

#include "../app/app.h"
#include "../widgets/captions.h"
#include "../widgets/list.h"
#include "../widgets/plot.h"
#include "tab.h"

#define TITLE_WIDTH 21
#define NUMBER_WIDTH 11
#define SHARE_WIDTH 6
#define MAX_BAR_WIDTH 40
#define OWNER_WIDTH 20
#define BLOCKS_WIDTH 7
/* What is still live changes as long as the command runs. */
#define REFRESH_NS (2 * NS_PER_S)
#define REFRESH_COST_RATIO 50

typedef struct {
    HeapSummary *summary;
    RowList list;
    uint64_t revision;
    uint64_t refresh_ns;
} HeapTab;

static void clear(void *state)
{
    g_clear_pointer(&((HeapTab *)state)->summary, heap_summary_free);
}

static void load(void *state, const TabContext *context)
{
    HeapTab *tab = state;
    const uint64_t began_ns = clock_now_ns();
    clear(tab);
    tab->summary = heap_summary_new(context->store, &context->query);
    tab->revision = store_revision(context->store);
    tab->refresh_ns = began_ns + refresh_delay_ns(began_ns, REFRESH_NS, REFRESH_COST_RATIO);
    list_layout(&tab->list, tab->summary->figure_count + tab->summary->size_count, tab->list.area);
}

static ShortText caption_weight(uint64_t weight, Unit unit, const Canvas *canvas)
{
    return unit == UNIT_COUNT && weight < 1000000000
               ? unit_format_exact(weight)
               : unit_format(unit, (double)weight, canvas->ascii);
}

static void draw_figure(Canvas *canvas, Rect line, const HeapFigure *figure, const Store *store)
{
    const uint64_t total = tally_totals(figure->tally)->weight;
    canvas_column(canvas, &line, TITLE_WIDTH, ROLE_TEXT, figure->profile->title);
    canvas_number(canvas, &line, NUMBER_WIDTH, total > 0 ? ROLE_ACCENT : ROLE_FAINT,
                  caption_weight(total, figure->profile->unit, canvas).text);
    if (total == 0 && !store_complete(store) && figure->profile->total == TOTAL_SUM &&
        (figure->profile->traits & PROFILE_REVISED_LATER) != 0)
        canvas_text(canvas, &line, ROLE_FAINT, "  known once a process has ended");
    const int owner_width = MAX(line.width / 4, OWNER_WIDTH);
    for (guint i = 0; i < figure->owners->len; i++) {
        const Hotspot *owner = &g_array_index(figure->owners, Hotspot, i);
        if (i > 0 && line.width < SHARE_WIDTH + 2 + OWNER_WIDTH / 2)
            return;
        canvas_number(canvas, &line, SHARE_WIDTH + 1, ROLE_FAINT,
                      caption_share(owner->self, total).text);
        Rect name = rect_take_left(&line, owner_width);
        canvas_name(canvas, &name, ROLE_TEXT, owner->name);
    }
}

static void draw_sizes(Canvas *canvas, Rect line, const HeapSummary *summary,
                       const HeapSizes *sizes)
{
    g_autofree char *title = g_strconcat(
        "Sizes up to ", caption_weight(sizes->max_bytes, UNIT_BYTES, canvas).text, NULL);
    canvas_column(canvas, &line, TITLE_WIDTH, ROLE_FAINT, title);
    const int bar_width = MIN((line.width - BLOCKS_WIDTH) / 2 - NUMBER_WIDTH - 1, MAX_BAR_WIDTH);
    const Role role = sizes->allocations > 0 ? ROLE_TEXT : ROLE_FAINT;
    canvas_number(canvas, &line, NUMBER_WIDTH, role,
                  caption_weight(sizes->allocations, UNIT_COUNT, canvas).text);
    canvas_column(canvas, &line, BLOCKS_WIDTH - 1, ROLE_FAINT, "blocks");
    plot_draw_bar(canvas, &line, bar_width, sizes->allocations, summary->allocations);
    canvas_number(canvas, &line, NUMBER_WIDTH, role,
                  caption_weight(sizes->allocated_bytes, UNIT_BYTES, canvas).text);
    plot_draw_bar(canvas, &line, bar_width, sizes->allocated_bytes, summary->allocated_bytes);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    HeapTab *tab = state;
    if (tab->revision != store_revision(context->store) && clock_now_ns() >= tab->refresh_ns &&
        context->query.window.from_ns >= store_span(context->store).from_ns)
        load(tab, context);
    const HeapSummary *summary = tab->summary;
    Rect heading = rect_take_top(&area, 1);
    rect_take_left(&heading, TITLE_WIDTH + 2);
    canvas_number(canvas, &heading, NUMBER_WIDTH, ROLE_FAINT, "total");
    canvas_text(canvas, &heading, ROLE_FAINT, "  share allocated by");

    list_layout(&tab->list, summary->figure_count + summary->size_count, area);
    Rect line;
    for (guint row = tab->list.top; list_line(&tab->list, canvas, row, &line); row++) {
        if (row < summary->figure_count)
            draw_figure(canvas, line, &summary->figures[row], context->store);
        else
            draw_sizes(canvas, line, summary, &summary->sizes[row - summary->figure_count]);
    }
}

static bool request(void *state, G_GNUC_UNUSED const TabContext *context, Request request)
{
    return list_request(&((HeapTab *)state)->list, request);
}

static bool mouse(void *state, const Mouse *mouse)
{
    return list_mouse(&((HeapTab *)state)->list, mouse);
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const HeapTab *tab = state;
    if (tab->list.chosen < tab->summary->figure_count) {
        const HeapFigure *figure = &tab->summary->figures[tab->list.chosen];
        return (TabItem){g_strdup(figure->profile->title), .profile = figure->profile->name};
    }
    const uint64_t max_bytes =
        tab->summary->sizes[tab->list.chosen - tab->summary->figure_count].max_bytes;
    filter_add_label(filter, (LabelFilter){SIZE_LABEL, .from = max_bytes, .to = max_bytes + 1});
    return (TabItem){
        g_strconcat("blocks up to ", unit_format(UNIT_BYTES, (double)max_bytes, true).text, NULL),
        .profile = tab->summary->counts->name};
}

static bool applies(const App *app)
{
    return heap_find_counts(app->store) != NULL;
}

static const Hint hints[] = {{REQUEST_ENTER},    {REQUEST_NEXT_TAB}, {REQUEST_BACK},
                             {REQUEST_TIMELINE}, {REQUEST_WRITE},    {0}};

const TabClass heap_tab = {
    .title = "Heap",
    .applies = applies,
    .flags = TAB_NEEDS_NO_SAMPLES, /* of the window's own profile */
    .state_bytes = sizeof(HeapTab),
    .hints = hints,
    .load = load,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};
