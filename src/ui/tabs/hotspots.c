/* The flat table, to sort, search, group and narrow. */
#include "../widgets/hot_table.h"
#include "../widgets/picker.h"
#include "tab.h"

typedef struct {
    const Tally *tally;
    Tally *own; /* where the window's tally does not serve the group */
    GArray *all;
    SideColumns *side_columns;
    bool with_others;
    Grouping grouping;
    SortBy sort;
    Picker picker;
} HotspotsTab;

static int by_total(const void *a, const void *b)
{
    const Hotspot *left = a;
    const Hotspot *right = b;
    return (left->total < right->total) - (left->total > right->total);
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const Hotspot *)a)->name, ((const Hotspot *)b)->name);
}

static char *row_text(const void *row, const void *tab)
{
    g_autofree char *name = hot_table_row_name(row, ((const HotspotsTab *)tab)->grouping);
    return g_strjoin("\n", name, ((const Hotspot *)row)->module, NULL);
}

static void clear(void *state)
{
    HotspotsTab *tab = state;
    picker_clear(&tab->picker);
    g_clear_pointer(&tab->all, g_array_unref);
    g_clear_pointer(&tab->side_columns, side_columns_free);
    g_clear_pointer(&tab->own, tally_free);
}

static void list_rows(HotspotsTab *tab, const char *search)
{
    g_autoptr(GArray) sorted = g_array_copy(tab->all);
    if (tab->sort != SORT_SELF)
        g_array_sort(sorted, tab->sort == SORT_TOTAL ? by_total : by_name);
    picker_fill(&tab->picker, sorted, search, row_text, tab);
}

static void load(void *state, const TabContext *context)
{
    HotspotsTab *tab = state;
    if (tab->all == NULL) {
        tab->grouping.by = context->group;
        /* A bare event, such as instructions, says little until it stands beside CPU time. */
        tab->with_others = context->profile->unit == UNIT_COUNT && !context->profile->exact &&
                           context->profile->description[0] == '\0';
    }
    clear(tab);
    tab->tally = context->tally;
    grouping_set_profile(&tab->grouping, context->profile);
    Query query = context->query;
    query.group_label = tab->grouping.label != NULL ? tab->grouping.label->name : NULL;
    if (!tally_serves(context->tally, tab->grouping.by))
        tab->own = tally_new_by(context->store, &query, tab->grouping.by);
    tab->all = hotspots_list(tab->own != NULL ? tab->own : context->tally, tab->grouping.by);
    if (tab->with_others)
        tab->side_columns =
            side_columns_new(context->store, &query, NULL, tab->grouping.by, tab->all);
    list_rows(tab, context->search);
}

static void start_over(void *state, const TabContext *context)
{
    HotspotsTab *tab = state;
    picker_rewind(&tab->picker);
    list_rows(tab, context->search);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    HotspotsTab *tab = state;
    const HotTable table = {tab->picker.rows, tab->grouping,          tab->sort,
                            context->tally,   context->profile->unit, tab->side_columns};
    hot_table_draw(canvas, area, &table, &tab->picker.list);
    picker_draw_no_match(&tab->picker, canvas, area, context->search);
}

static bool request(void *state, const TabContext *context, Request request)
{
    HotspotsTab *tab = state;
    if (request == REQUEST_SORT) {
        tab->sort = (tab->sort + 1) % SORT_COUNT;
        start_over(tab, context);
        return true;
    }
    if (request == REQUEST_GROUP)
        grouping_next(&tab->grouping, GROUP_LINE, context->profile);
    else if (request == REQUEST_BESIDE)
        tab->with_others = !tab->with_others;
    else
        return picker_request(&tab->picker, request);
    picker_rewind(&tab->picker);
    load(tab, context);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return picker_mouse(&((HotspotsTab *)state)->picker, mouse);
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    static const GroupBy next_groups[GROUP_COUNT] = {
        [GROUP_PROCESS] = GROUP_MODULE,
        [GROUP_CPU] = GROUP_PROCESS,
        [GROUP_CGROUP] = GROUP_PROCESS,
    };
    const HotspotsTab *tab = state;
    const Hotspot *row = picker_chosen(&tab->picker);
    if (row == NULL)
        return (TabItem){0};
    hotspot_narrow(row, tab->grouping.by, filter);
    const Function *function = tab->grouping.by == GROUP_LINE
                                   ? tally_find_function(tab->tally, filter->function, row->module)
                                   : row->function;
    g_autofree char *name = hot_table_row_name(row, tab->grouping);
    return (TabItem){grouping_step(tab->grouping, name), function, next_groups[tab->grouping.by]};
}

static const Hint hints[] = {{REQUEST_ENTER, "drill"}, {REQUEST_NEXT_TAB},
                             {REQUEST_SOURCE},         {REQUEST_GROUP},
                             {REQUEST_SORT},           {REQUEST_SEARCH},
                             {REQUEST_BACK},           {REQUEST_BESIDE},
                             {REQUEST_CRITICAL_PATH},  {REQUEST_FLAME},
                             {REQUEST_TIMELINE},       {REQUEST_PROFILE},
                             {REQUEST_WRITE},          {0}};

const TabClass hotspots_tab = {
    .title = "Hotspots",
    .flags = TAB_WARNS_OF_MISSING_NAMES,
    .state_bytes = sizeof(HotspotsTab),
    .hints = hints,
    .load = load,
    .searched = start_over,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};
