/* The flat table, to sort, search, group and narrow. */
#include "../widgets/hot_table.h"
#include "../widgets/labels.h"
#include "tab.h"

typedef struct {
    const Tally *tally;
    Tally *lines; /* where it is grouped by line */
    GArray *rows;
    Beside *beside;
    bool with_others;
    GroupBy group;
    SortBy sort;
    List list;
    guint chosen_key; /* keeps the user on a row that moves; 0 keeps to the top */
} Hotspots;

static const Hotspot *row_at(const Hotspots *tab, guint index)
{
    return index < tab->rows->len ? &g_array_index(tab->rows, Hotspot, index) : NULL;
}

static guint row_key(const Hotspot *row, GroupBy group)
{
    g_autofree char *name = hot_table_row_name(row, group);
    return g_str_hash(name) * 31 + g_str_hash(row->module);
}

static void note_choice(Hotspots *tab)
{
    const Hotspot *row = row_at(tab, tab->list.chosen);
    tab->chosen_key = row != NULL && tab->list.chosen > 0 ? row_key(row, tab->group) : 0;
}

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

static bool row_matches(const Hotspot *row, GroupBy group, const char *search)
{
    g_autofree char *name = hot_table_row_name(row, group);
    return label_matches(name, search) || label_matches(row->module, search);
}

static void clear(void *state)
{
    g_clear_pointer(&((Hotspots *)state)->rows, g_array_unref);
    g_clear_pointer(&((Hotspots *)state)->beside, beside_free);
    g_clear_pointer(&((Hotspots *)state)->lines, tally_free);
}

static void load(void *state, const Drill *drill)
{
    Hotspots *tab = state;
    if (tab->rows == NULL) {
        tab->group = drill->group;
        /* A bare event, such as instructions, says little until it stands beside CPU time. */
        tab->with_others = drill->profile->unit == UNIT_COUNT && !drill->profile->exact &&
                           strcmp(drill->profile->name, drill->profile->source) == 0;
    }
    clear(tab);
    tab->tally = drill->tally;
    if (tab->group == GROUP_LINE)
        tab->lines = tally_new_by_line(drill->store, &drill->query);
    tab->rows = hotspots_list(tab->lines != NULL ? tab->lines : drill->tally, tab->group);
    if (tab->with_others)
        tab->beside = beside_new(drill->store, &drill->query, NULL, tab->group, tab->rows);
    guint kept = 0;
    for (guint i = 0; i < tab->rows->len; i++)
        if (drill->search[0] == '\0' || row_matches(row_at(tab, i), tab->group, drill->search))
            g_array_index(tab->rows, Hotspot, kept++) = *row_at(tab, i);
    g_array_set_size(tab->rows, kept);
    if (tab->sort != SORT_SELF)
        g_array_sort(tab->rows, tab->sort == SORT_TOTAL ? by_total : by_name);
    tab->list.chosen = 0;
    for (guint i = 0; i < kept && tab->chosen_key != 0 && tab->list.chosen == 0; i++)
        if (row_key(row_at(tab, i), tab->group) == tab->chosen_key)
            tab->list.chosen = i;
    list_layout(&tab->list, kept, tab->list.area);
}

static void start_over(void *state, const Drill *drill)
{
    ((Hotspots *)state)->chosen_key = 0;
    load(state, drill);
}

static void draw(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    Hotspots *tab = state;
    const HotTable table = {tab->rows,
                            tab->group,
                            tab->sort,
                            tally_totals(drill->tally)->weight,
                            drill->profile->unit,
                            tab->beside,
                            tally_totals(drill->tally)->counts_calls};
    hot_table_draw(canvas, area, &table, &tab->list);
    rect_take_top(&area, 2);
    if (tab->rows->len == 0)
        canvas_printf(canvas, &area, ROLE_FAINT, "   Nothing matches '%s'.", drill->search);
}

static bool request(void *state, const Drill *drill, Request request)
{
    Hotspots *tab = state;
    if (list_request(&tab->list, request)) {
        note_choice(tab);
        return true;
    }
    if (request == REQUEST_GROUP)
        tab->group = (tab->group + 1) % GROUP_COUNT;
    else if (request == REQUEST_SORT)
        tab->sort = (tab->sort + 1) % SORT_COUNT;
    else if (request == REQUEST_BESIDE)
        tab->with_others = !tab->with_others;
    else
        return false;
    start_over(tab, drill);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    Hotspots *tab = state;
    const bool again = list_mouse(&tab->list, mouse);
    note_choice(tab);
    return again;
}

static Subject subject(const void *state, Filter *filter)
{
    static const GroupBy next_groups[GROUP_COUNT] = {
        [GROUP_PROCESS] = GROUP_MODULE,
        [GROUP_CPU] = GROUP_PROCESS,
        [GROUP_CGROUP] = GROUP_PROCESS,
    };
    const Hotspots *tab = state;
    const Hotspot *row = row_at(tab, tab->list.chosen);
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
