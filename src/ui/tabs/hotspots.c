/* The flat table, to sort, search, group and narrow. */
#include "../widgets/hot_table.h"
#include "../widgets/picker.h"
#include "tab.h"

typedef struct {
    const Tally *tally;
    Tally *own; /* where the drill's tally does not serve the group */
    GArray *all;
    SideColumns *beside;
    bool with_others;
    GroupBy group;
    const char *label; /* for GROUP_LABEL; else NULL */
    SortBy sort;
    Picker picker;
} Hotspots;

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
    g_autofree char *name = hot_table_row_name(row, ((const Hotspots *)tab)->group);
    return g_strjoin("\n", name, ((const Hotspot *)row)->module, NULL);
}

static void clear(void *state)
{
    Hotspots *tab = state;
    picker_clear(&tab->picker);
    g_clear_pointer(&tab->all, g_array_unref);
    g_clear_pointer(&tab->beside, side_columns_free);
    g_clear_pointer(&tab->own, tally_free);
}

static void list_rows(Hotspots *tab, const char *search)
{
    g_autoptr(GArray) sorted = g_array_copy(tab->all);
    if (tab->sort != SORT_SELF)
        g_array_sort(sorted, tab->sort == SORT_TOTAL ? by_total : by_name);
    picker_fill(&tab->picker, sorted, search, row_text, tab);
}

static void load(void *state, const Drill *drill)
{
    Hotspots *tab = state;
    if (tab->all == NULL) {
        tab->group = drill->group;
        /* A bare event, such as instructions, says little until it stands beside CPU time. */
        tab->with_others = drill->profile->unit == UNIT_COUNT && !drill->profile->exact &&
                           drill->profile->description[0] == '\0';
    }
    clear(tab);
    tab->tally = drill->tally;
    /* The user may have chosen another profile since. */
    if (tab->label != NULL && profile_find_label(drill->profile, tab->label) < 0) {
        tab->group = GROUP_FUNCTION;
        tab->label = NULL;
    }
    Query query = drill->query;
    query.group_label = tab->label;
    if (!tally_serves(drill->tally, tab->group))
        tab->own = tally_new_by(drill->store, &query, tab->group);
    tab->all = hotspots_list(tab->own != NULL ? tab->own : drill->tally, tab->group);
    if (tab->with_others)
        tab->beside = side_columns_new(drill->store, &query, NULL, tab->group, tab->all);
    list_rows(tab, drill->search);
}

static void start_over(void *state, const Drill *drill)
{
    Hotspots *tab = state;
    picker_rewind(&tab->picker);
    list_rows(tab, drill->search);
}

static void draw(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    Hotspots *tab = state;
    const HotTable table = {tab->picker.rows,     tab->group,  tab->sort, drill->tally,
                            drill->profile->unit, tab->beside, tab->label};
    hot_table_draw(canvas, area, &table, &tab->picker.list);
    picker_draw_no_match(&tab->picker, canvas, area, drill->search);
}

/* The profile's labels come after the groupings that every profile has. */
static void next_group(Hotspots *tab, const Profile *profile)
{
    if (tab->group + 1 < GROUP_LABEL) {
        tab->group++;
        return;
    }
    tab->label = group_next_label(profile, tab->label);
    tab->group = tab->label != NULL ? GROUP_LABEL : GROUP_FUNCTION;
}

static bool request(void *state, const Drill *drill, Request request)
{
    Hotspots *tab = state;
    if (request == REQUEST_SORT) {
        tab->sort = (tab->sort + 1) % SORT_COUNT;
        start_over(tab, drill);
        return true;
    }
    if (request == REQUEST_GROUP)
        next_group(tab, drill->profile);
    else if (request == REQUEST_BESIDE)
        tab->with_others = !tab->with_others;
    else
        return picker_request(&tab->picker, request);
    picker_rewind(&tab->picker);
    load(tab, drill);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return picker_mouse(&((Hotspots *)state)->picker, mouse);
}

static Subject subject(const void *state, Filter *filter)
{
    static const GroupBy next_groups[GROUP_COUNT] = {
        [GROUP_PROCESS] = GROUP_MODULE,
        [GROUP_CPU] = GROUP_PROCESS,
        [GROUP_CGROUP] = GROUP_PROCESS,
    };
    const Hotspots *tab = state;
    const Hotspot *row = picker_chosen(&tab->picker);
    if (row == NULL)
        return (Subject){0};
    hotspot_narrow(row, tab->group, filter);
    const Function *function = tab->group == GROUP_LINE
                                   ? tally_find_function(tab->tally, filter->function, row->module)
                                   : row->function;
    return (Subject){hot_table_row_name(row, tab->group), function, next_groups[tab->group]};
}

static const Hint hints[] = {
    {.label = "drill", REQUEST_ENTER},
    {.label = "view", REQUEST_NEXT_TAB},
    {.label = "source", REQUEST_SOURCE},
    {.label = "group", REQUEST_GROUP},
    {.label = "sort", REQUEST_SORT},
    {.label = "search", REQUEST_SEARCH},
    {.label = "back", REQUEST_BACK},
    {.label = "events", REQUEST_BESIDE},
    {.label = "critical path", REQUEST_CRITICAL_PATH},
    {.label = "flame", REQUEST_FLAME},
    {.label = "timeline", REQUEST_TIMELINE},
    {.label = "profile", REQUEST_PROFILE},
    {.label = "write", REQUEST_WRITE},
    {0},
};

const TabClass hotspots_tab = {
    .title = "Hotspots",
    .flags = TAB_TELLS_MISSING_NAMES,
    .state_bytes = sizeof(Hotspots),
    .hints = hints,
    .load = load,
    .searched = start_over,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .subject = subject,
};
