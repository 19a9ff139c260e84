/* Inside one function: its lines, instructions, blocks and addresses. */
#include <inttypes.h>

#include "../widgets/block_graph.h"
#include "../widgets/code_rows.h"
#include "../widgets/titles.h"
#include "code_loading.h"
#include "source_state.h"

#define MAX_HISTORY 64

static void note_choice(SourceTab *tab)
{
    if (chosen_row(tab) != NULL)
        place_at_row(&tab->place, chosen_row(tab));
    tab->edge = 0;
}

/* A row that is out of sight comes to the middle. */
static void show_row(SourceTab *tab, uint32_t row)
{
    RowList *list = &tab->list;
    const guint height = (guint)list->area.height;
    if (row - list->top >= height)
        list->top = row - MIN(row, MAX(height, 12) / 2);
    list->chosen = row;
}

/*
 * Rebuilds the listing. `moved` is false where the place is the same and only the numbers changed.
 */
static void lay_out(SourceTab *tab, bool moved)
{
    const bool has_lines = tab->annotation->lines->len > 0;
    tab->mode = tab->place.mode < MODE_ASSEMBLY && !has_lines ? MODE_ASSEMBLY : tab->place.mode;
    g_clear_pointer(&tab->listing, listing_free);
    tab->listing =
        listing_new(tab->annotation,
                    tab->mode == MODE_ADDRESSES ? LISTING_ASSEMBLY : (ListingKind)tab->mode, false);
    /* New figures can reorder the inlined functions, so a line is looked for by its name. */
    const bool same_rows = !moved && tab->listing->rows->len == tab->list.count &&
                           (tab->mode != MODE_SOURCE || tab->place.line == NULL);
    if (moved)
        tab->list.top = 0;
    if (!same_rows)
        show_row(tab, place_find_row(&tab->place, tab->listing));
    tab->list.count = tab->listing->rows->len;

    const ListingRow *row = chosen_row(tab);
    const Step *step = row != NULL ? row->step : NULL;
    const Piece *piece = step != NULL ? step->piece : tab->annotation->pieces->pdata[0];
    address_plot_aim(&tab->plot, tab->sites, piece->routine, tab->annotation->by_total,
                     !moved         ? 0
                     : step != NULL ? step->instruction.address
                                    : piece->routine->start);
}

static void drop_annotation(SourceTab *tab)
{
    address_plot_clear(&tab->plot);
    g_clear_pointer(&tab->listing, listing_free);
    g_clear_pointer(&tab->annotation, annotation_free);
}

static void annotate(SourceTab *tab, App *app, bool moved)
{
    const SourcePlace *place = &tab->place;
    const AnnotationTarget aim = {place->function, place->module,
                                  place->routine.name != NULL ? &place->routine : NULL};
    /* The binary loads first, and only then the source files that it names. */
    for (int round = 0; round < 3; round++) {
        drop_annotation(tab);
        tab->annotation = annotation_new(tab->sites, &aim, app->code_loader, app->store);
        if (!tab->annotation->pending || !code_loading_finishes_soon(app))
            break;
    }
    if (tab->annotation->pieces->len == 0)
        drop_annotation(tab);
    else
        lay_out(tab, moved);
}

static void clear(void *state)
{
    SourceTab *tab = state;
    drop_annotation(tab);
    g_clear_pointer(&tab->sites, sites_free);
    g_clear_pointer(&tab->disassembler, disassembler_free);
    g_clear_pointer(&tab->history, g_array_unref);
}

static void load(void *state, const TabContext *context)
{
    SourceTab *tab = state;
    drop_annotation(tab);
    g_clear_pointer(&tab->sites, sites_free);
    tab->sites = sites_new(context->store, &context->query);
    tab->tally = context->tally;
    if (tab->history == NULL) {
        tab->history = g_array_new(false, false, sizeof(SourcePlace));
        tab->disassembler = disassembler_new();
    }
    /* A live window's hottest function changes, but the one on show stays. */
    const bool moved = context->arriving || tab->place.function == NULL;
    if (moved) {
        const bool names_no_more = context->line == NULL && context->address == 0;
        const SourcePlace place = {
            g_intern_string(context->function->name), g_intern_string(context->function->module),
            .mode = tab->place.mode, .line = context->line, .address = context->address};
        if (place.function != tab->place.function || !names_no_more)
            tab->place = place;
        g_array_set_size(tab->history, 0);
    }
    annotate(tab, context->app, moved);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    SourceTab *tab = state;
    if (tab->annotation != NULL && tab->annotation->pending && code_loading_is_over(context->app))
        annotate(tab, context->app, tab->place.line == NULL && tab->place.address == 0);
    if (tab->annotation == NULL) {
        canvas_printf(canvas, &area, ROLE_FAINT, "   %s has no samples here.", tab->place.function);
        return;
    }
    source_draw(tab, context, canvas, area);
}

static void remember_place(SourceTab *tab)
{
    if (tab->history->len == MAX_HISTORY)
        g_array_remove_index(tab->history, 0);
    g_array_append_val(tab->history, tab->place);
}

static void go_to(SourceTab *tab, App *app, SourcePlace place)
{
    const bool elsewhere = place.function != tab->place.function ||
                           place.module != tab->place.module || tab->annotation == NULL;
    tab->place = elsewhere ? place : (SourcePlace){place.function, place.module, tab->place.routine,
                                                   place.mode,     place.line,   place.address};
    tab->edge = 0;
    if (elsewhere)
        annotate(tab, app, true);
    else
        lay_out(tab, true);
}

static bool follow_call(SourceTab *tab, App *app, const Step *step)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    Routine callee;
    if (step == NULL || !step_destination(step, &callee, scratch))
        return false;
    const uint64_t target = step->instruction.target;
    remember_place(tab);
    /* A jump into another part of the same function may land outside what is annotated so far. */
    tab->place = place_in_routine(
        &callee, tab->place.mode,
        step->instruction.flow != FLOW_CALL && target != callee.start ? target : 0);
    annotate(tab, app, true);
    return true;
}

/* Where Enter leads inside the function. False where it leads nowhere. */
static bool find_onward(const SourceTab *tab, const ListingRow *row, SourcePlace *place)
{
    if (row->kind == ROW_BLOCK) {
        g_autoptr(GArray) edges = block_graph_edges(tab->annotation, row->step);
        if (tab->edge >= edges->len)
            return false;
        const Edge *edge = &g_array_index(edges, Edge, tab->edge);
        place->address =
            graph_block_start(row->piece->code.graph, block_graph_neighbour(edge, row->step));
    } else if (row->jump_row != NO_INDEX) {
        place_at_row(place, &g_array_index(tab->listing->rows, ListingRow, row->jump_row));
    } else if (tab->mode != MODE_SOURCE || row->line == NULL) {
        return false;
    } else if (row->line->inner != NULL) {
        place->line = place_line_name(row->line->inner->passage, row->line->inner->number);
    } else {
        place->mode = MODE_MIXED;
    }
    return true;
}

static void follow(SourceTab *tab, App *app)
{
    if (tab->mode == MODE_ADDRESSES) {
        const Bucket *bucket = address_plot_chosen(&tab->plot);
        if (bucket == NULL || bucket->hottest == NULL)
            return;
        remember_place(tab);
        go_to(tab, app,
              place_in_routine(bucket->hottest->routine, MODE_MIXED, bucket->hottest->address));
        return;
    }
    const ListingRow *row = chosen_row(tab);
    if (row == NULL)
        return;
    place_at_row(&tab->place, row);
    const SourceLine *line = row->line;
    /* Enter on a line opens what it calls, unless most of its weight is its own or inlined. */
    const bool calls = row->kind == ROW_LINE && line != NULL &&
                       line->heat.total / 2 >= line->heat.self + line->inlined;
    if (follow_call(tab, app,
                    calls                   ? place_hottest_step(tab->annotation, line, true)
                    : row->kind == ROW_STEP ? row->step
                                            : NULL))
        return;
    SourcePlace onward = tab->place;
    if (!find_onward(tab, row, &onward))
        return;
    remember_place(tab);
    go_to(tab, app, onward);
}

/* The hottest row, or the next hottest when the user is on one already; or the next match. */
static void go_to_hottest(SourceTab *tab, const char *search)
{
    uint32_t row = code_rows_search(tab->listing, tab->disassembler, search, tab->list.chosen);
    g_autoptr(GArray) hot = listing_hot_rows(tab->listing);
    if (search[0] == '\0' && hot->len > 0) {
        tab->hot_rank = tab->hot_rank < hot->len &&
                                g_array_index(hot, uint32_t, tab->hot_rank) == tab->list.chosen
                            ? (tab->hot_rank + 1) % hot->len
                            : 0;
        row = g_array_index(hot, uint32_t, tab->hot_rank);
    }
    if (row != NO_INDEX)
        show_row(tab, row);
}

static void choose_edge(SourceTab *tab, bool next)
{
    const ListingRow *row = chosen_row(tab);
    if (row == NULL || row->kind != ROW_BLOCK)
        return;
    g_autoptr(GArray) edges = block_graph_edges(tab->annotation, row->step);
    if (edges->len > 0)
        tab->edge = (tab->edge + (next ? 1 : edges->len - 1)) % edges->len;
}

static void change_mode(SourceTab *tab, SourceMode mode)
{
    tab->place.mode = mode;
    lay_out(tab, true);
}

static bool request(void *state, const TabContext *context, Request request)
{
    SourceTab *tab = state;
    if (request == REQUEST_BACK && tab->history->len > 0) {
        const SourcePlace last = g_array_index(tab->history, SourcePlace, tab->history->len - 1);
        g_array_set_size(tab->history, tab->history->len - 1);
        go_to(tab, context->app, last);
    } else if (tab->annotation == NULL) {
        return request == REQUEST_ENTER;
    } else if (request == REQUEST_ENTER) {
        follow(tab, context->app);
    } else if (request == REQUEST_NEXT_MODE) {
        change_mode(tab, (tab->mode + 1) % MODE_COUNT);
    } else if (request == REQUEST_PREVIOUS_MODE) {
        change_mode(tab, tab->mode != tab->place.mode ? MODE_ADDRESSES
                                                      : (tab->mode + MODE_COUNT - 1) % MODE_COUNT);
    } else if (tab->mode == MODE_ADDRESSES) {
        return address_plot_request(&tab->plot, request);
    } else if (request == REQUEST_LEFT || request == REQUEST_RIGHT) {
        choose_edge(tab, request == REQUEST_RIGHT);
    } else if (request == REQUEST_HOTTEST) {
        go_to_hottest(tab, context->search);
        note_choice(tab);
    } else if (list_request(&tab->list, request)) {
        note_choice(tab);
    } else {
        return false;
    }
    return true;
}

static void searched(void *state, const TabContext *context)
{
    SourceTab *tab = state;
    if (tab->annotation == NULL)
        return;
    const uint32_t row =
        code_rows_search(tab->listing, tab->disassembler, context->search, tab->list.chosen - 1);
    if (row == NO_INDEX)
        return;
    show_row(tab, row);
    note_choice(tab);
}

static bool mouse(void *state, const Mouse *mouse)
{
    SourceTab *tab = state;
    if (tab->annotation == NULL)
        return false;
    const size_t clicked = titles_clicked(tab->titles, MODE_COUNT, mouse);
    if (clicked < MODE_COUNT)
        change_mode(tab, (SourceMode)clicked);
    if (tab->mode == MODE_ADDRESSES)
        return address_plot_mouse(&tab->plot, mouse);
    const bool again = list_mouse(&tab->list, mouse);
    if (!again)
        note_choice(tab);
    return again;
}

/* The addresses of the chosen instruction, block or bar; empty for a line or a heading. */
static AddressRange chosen_addresses(const SourceTab *tab)
{
    const Bucket *bucket = address_plot_chosen(&tab->plot);
    const ListingRow *row = chosen_row(tab);
    if (tab->mode == MODE_ADDRESSES)
        return bucket != NULL ? bucket->range : (AddressRange){0};
    if (row == NULL || row->kind < ROW_STEP)
        return (AddressRange){0};
    const Instruction *first = &row->step->instruction;
    if (row->kind == ROW_BLOCK)
        return (AddressRange){first->address,
                              graph_block_end(row->piece->code.graph, row->step->block)};
    return (AddressRange){first->address, first->address + MAX(first->size_bytes, 1)};
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const SourceTab *tab = state;
    if (tab->annotation == NULL)
        return (TabItem){0};
    const SourcePlace *place = &tab->place;
    const Function *function = tally_find_function(tab->tally, place->function, place->module);
    const AddressRange addresses = chosen_addresses(tab);
    const ListingRow *row = chosen_row(tab);
    filter_by_function(filter, tab->mode == MODE_ADDRESSES ? NULL : place->function, place->module);
    char *name = NULL;
    if (addresses.end != 0) {
        filter->code_start = addresses.start;
        filter->code_end = addresses.end;
        name = g_strdup_printf("%s+0x%" PRIx64, place->module, addresses.start);
    } else if (row != NULL && row->kind == ROW_LINE) {
        filter->function = row->passage->function;
        filter->line = place_line_name(row->passage, row->number);
        name = g_strdup(line_text(row->passage->file, row->number).text);
    }
    return (TabItem){name != NULL ? name : g_strdup(place->function), function,
                     .next_group = GROUP_FUNCTION};
}

static const Hint *hints(const void *state)
{
    static const Hint listing[] = {{REQUEST_NEXT_MODE},
                                   {REQUEST_HOTTEST},
                                   {REQUEST_ENTER, "follow"},
                                   {REQUEST_BACK},
                                   {REQUEST_NEXT_TAB},
                                   {REQUEST_SEARCH},
                                   {REQUEST_DATA},
                                   {REQUEST_CALLERS},
                                   {REQUEST_LOOPS},
                                   {REQUEST_TIMELINE},
                                   {0}};
    static const Hint graph[] = {{REQUEST_NEXT_MODE},
                                 {REQUEST_LEFT, "edge", REQUEST_RIGHT},
                                 {REQUEST_ENTER, "follow"},
                                 {REQUEST_HOTTEST},
                                 {REQUEST_BACK},
                                 {REQUEST_NEXT_TAB},
                                 {0}};
    static const Hint addresses[] = {{REQUEST_NEXT_MODE},
                                     {REQUEST_LEFT, "move", REQUEST_RIGHT},
                                     {REQUEST_ZOOM_IN, "zoom", REQUEST_ZOOM_OUT},
                                     {REQUEST_ZOOM_FIT, "module"},
                                     {REQUEST_ENTER, "code"},
                                     {REQUEST_HOTTEST},
                                     {REQUEST_BACK},
                                     {0}};
    const SourceMode mode = ((const SourceTab *)state)->mode;
    return mode == MODE_ADDRESSES ? addresses : mode == MODE_GRAPH ? graph : listing;
}

const TabClass source_tab = {
    .title = "Source",
    .opened_by = REQUEST_SOURCE,
    .flags = TAB_NEEDS_FUNCTION | TAB_CLEARS_SEARCH,
    .state_bytes = sizeof(SourceTab),
    .changing_hints = hints,
    .load = load,
    .searched = searched,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};
