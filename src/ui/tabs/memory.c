/* The data that the window's samples touched. Each row leads to the code that touched it. */
#include <inttypes.h>

#include "../widgets/data_views.h"
#include "../widgets/picker.h"
#include "../widgets/titles.h"
#include "tab.h"

#define LIMITS_MAX_LINES 3
#define WIDE_SCREEN 120

typedef struct {
    DataView view;
    DataGrid grid;
    Query query;        /* its profile is NULL where none has addresses */
    const Tally *tally; /* NULL where it is of another profile */
    DataSurvey *survey; /* NULL until it is drawn, when its size is known */
    RowList list;
    Rect titles[DATA_VIEW_COUNT];
} MemoryTab;

static void clear(void *state)
{
    g_clear_pointer(&((MemoryTab *)state)->survey, data_survey_free);
}

static void load(void *state, const TabContext *context)
{
    MemoryTab *tab = state;
    clear(tab);
    tab->query = context->query;
    tab->query.profile = data_choose_profile(context->store, &context->query);
    tab->tally = tab->query.profile == context->profile ? context->tally : NULL;
}

static char *spot_text(const void *row, G_GNUC_UNUSED const void *user)
{
    const DataSpot *spot = row;
    return g_strjoin("\n", spot->object->name, spot->object->module, spot->function, NULL);
}

static char *stride_text(const void *row, G_GNUC_UNUSED const void *user)
{
    const DataStride *stride = row;
    return g_strjoin("\n", stride->object->name, stride->site->function, NULL);
}

static void survey_for(MemoryTab *tab, const TabContext *context, Rect area)
{
    const DataGrid grid = data_views_grid(area);
    if (tab->view >= DATA_WORKING_SET &&
        (grid.slices != tab->grid.slices || grid.bands != tab->grid.bands))
        clear(tab);
    if (tab->survey != NULL)
        return;
    tab->grid = grid;
    tab->survey = data_survey_new(context->store, &tab->query, tab->view, grid);
    if (tab->view <= DATA_LINES)
        picker_keep_matches(tab->survey->spots, context->search, spot_text, NULL);
    else if (tab->view == DATA_STRIDES)
        picker_keep_matches(tab->survey->strides, context->search, stride_text, NULL);
}

static void draw_views(MemoryTab *tab, Canvas *canvas, Rect line)
{
    const char *titles[DATA_VIEW_COUNT];
    for (DataView view = 0; view < DATA_VIEW_COUNT; view++)
        titles[view] = data_view_name(view);
    titles_draw_modes(canvas, line, titles, DATA_VIEW_COUNT, tab->view, tab->titles);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    MemoryTab *tab = state;
    Rect line = rect_take_line(&area);
    if (tab->query.profile == NULL) {
        canvas_text(canvas, &line, ROLE_FAINT,
                    "No data addresses here: they come with page faults, or -e mem-loads.");
        return;
    }
    draw_views(tab, canvas, rect_take_line(&area));
    /*
     * The views over time are queried for the size of their area, so the note on their limits gets
     * a fixed height.
     */
    const bool over_time = tab->view >= DATA_WORKING_SET;
    const int most_lines = MIN(LIMITS_MAX_LINES - (area.width >= WIDE_SCREEN), area.height / 4);
    Rect foot = rect_take_bottom(&area, over_time ? most_lines : 0);
    survey_for(tab, context, area);
    g_autofree char *samples = data_describe_samples(tab->survey);
    canvas_text(canvas, &line, ROLE_TEXT, samples);
    if (tab->survey->total.samples == 0)
        return;
    g_autofree char *limits = data_describe_limits(tab->survey);
    g_autoptr(GPtrArray) lines = canvas_wrap(canvas, limits, area.width - 1);
    if (!over_time)
        foot = rect_take_bottom(&area, MIN((int)lines->len, most_lines));
    data_views_draw(canvas, area, tab->survey, context->store, &tab->list);
    rect_take_left(&foot, 1);
    canvas_paragraph(canvas, &foot, ROLE_FAINT, limits);
}

static void show_view(MemoryTab *tab, size_t view)
{
    tab->view = (DataView)(view % DATA_VIEW_COUNT);
    tab->list = (RowList){0};
    clear(tab);
}

static bool request(void *state, G_GNUC_UNUSED const TabContext *context, Request request)
{
    MemoryTab *tab = state;
    if (request == REQUEST_NEXT_MODE || request == REQUEST_GROUP || request == REQUEST_RIGHT)
        show_view(tab, tab->view + 1);
    else if (request == REQUEST_PREVIOUS_MODE || request == REQUEST_LEFT)
        show_view(tab, tab->view + DATA_VIEW_COUNT - 1);
    else
        return list_request(&tab->list, request);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    MemoryTab *tab = state;
    const size_t clicked = titles_clicked(tab->titles, DATA_VIEW_COUNT, mouse);
    if (clicked < DATA_VIEW_COUNT)
        show_view(tab, clicked);
    return list_mouse(&tab->list, mouse);
}

static char *narrow_to_latency(const DataSurvey *survey, guint index, Filter *filter)
{
    LatencyRow row;
    if (!data_views_latency_row(survey, index, &row))
        return NULL;
    if (row.bucket == 0) {
        filter_add_label(filter, profile_find_label(survey->profile, LEVEL_LABEL) >= 0
                                     ? (LabelFilter){LEVEL_LABEL, LEVEL_NAMES[row.level]}
                                     : (LabelFilter){ADDRESS_LABEL, .from = 1, .to = UINT64_MAX});
        return g_strdup(LEVEL_NAMES[row.level]);
    }
    const LabelFilter cycles = {LATENCY_LABEL, .from = data_bucket_cycles(row.bucket),
                                .to = data_bucket_cycles(row.bucket + 1)};
    filter_add_label(filter, cycles);
    return g_strdup_printf("%" PRIu64 "-%" PRIu64 " cycles", cycles.from, cycles.to - 1);
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const MemoryTab *tab = state;
    const DataSurvey *survey = tab->survey;
    const guint index = tab->list.chosen;
    if (survey == NULL)
        return (TabItem){0};
    TabItem found = {.profile = tab->tally == NULL ? survey->profile->name : NULL};
    if (survey->view == DATA_LATENCY) {
        found.name = narrow_to_latency(survey, index, filter);
    } else if (survey->strides != NULL && index < survey->strides->len) {
        const DataSite *site = g_array_index(survey->strides, DataStride, index).site;
        filter_by_function(filter, site->function, site->module);
        filter->code_start = site->address;
        filter->code_end = site->address + 1;
        found.name = g_strdup_printf("%s+0x%" PRIx64, site->module, site->address);
        if (tab->tally != NULL)
            found.function = tally_find_function(tab->tally, site->function, site->module);
    } else if (survey->spots != NULL && index < survey->spots->len) {
        const DataSpot *spot = &g_array_index(survey->spots, DataSpot, index);
        data_spot_narrow(spot, filter);
        found.name = spot->end == 0
                         ? g_strdup(spot->object->name)
                         : g_strdup_printf("%" PRIx64 "-%" PRIx64, spot->start, spot->end);
    }
    return found;
}

static const Hint hints[] = {
    {REQUEST_NEXT_MODE}, {REQUEST_ENTER, "code"}, {REQUEST_DATA, "look inside"},
    {REQUEST_NEXT_TAB},  {REQUEST_BACK},          {REQUEST_SEARCH},
    {REQUEST_TIMELINE},  {REQUEST_PROFILE},       {0}};

const TabClass memory_tab = {
    .title = "Memory",
    .opened_by = REQUEST_MEMORY,
    .flags = TAB_NEEDS_NO_SAMPLES, /* of the window's own profile */
    .state_bytes = sizeof(MemoryTab),
    .hints = hints,
    .load = load,
    .searched = load,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};
