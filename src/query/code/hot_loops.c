#include "drilltop/query/hot_loops.h"

/* Code is read for at most this many routines, each with at least 1/MIN_SHARE of the weight. */
#define MAX_ROUTINES 512
#define MIN_SHARE 1000

/* The inlined calls that all of a loop's jumps so far lie in. */
typedef struct {
    const SourceFrame *levels;
    uint32_t count;
} InlineChain;

static bool same_call(const SourceFrame *a, const SourceFrame *b, uint32_t level)
{
    return a[level].function == b[level].function &&
           (level == 0 || a[level - 1].line == b[level - 1].line);
}

/* Compilers move stray instructions into loops, so only the jumps say where a loop is written. */
static void narrow_chain(InlineChain *chain, SourceFrame *place, const SourceFrame *levels,
                         uint32_t count)
{
    if (count == 0 || levels[count - 1].line == 0)
        return;
    if (chain->count == 0) {
        *chain = (InlineChain){levels, count};
        *place = levels[count - 1];
    }
    uint32_t shared = 1;
    while (shared < MIN(count, chain->count) && same_call(chain->levels, levels, shared))
        shared++;
    if (shared < chain->count)
        *place = chain->levels[shared - 1];
    chain->count = shared;
    if (levels[shared - 1].file == place->file && levels[shared - 1].line < place->line)
        *place = levels[shared - 1];
}

/* Whether the block ends in a jump that repeats or leaves its loop. */
static bool steers_loop(const Graph *graph, const Block *block)
{
    const uint32_t header = g_array_index(graph->loops, NaturalLoop, block->loop).header;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const uint32_t to = g_array_index(graph->edges, Edge, block->first_edge + i).to;
        const uint32_t loop = g_array_index(graph->blocks, Block, to).loop;
        if (to == header || loop > block->loop)
            return true;
    }
    return false;
}

SourceFrame *hot_loops_places(const Graph *graph)
{
    SourceFrame *places = g_new0(SourceFrame, graph->loops->len);
    g_autofree InlineChain *chains = g_new0(InlineChain, graph->loops->len);
    for (guint i = 0; i < graph->blocks->len; i++) {
        const Block *block = &g_array_index(graph->blocks, Block, i);
        if (block->loop == NO_INDEX || !steers_loop(graph, block))
            continue;
        const Instruction *last =
            &g_array_index(graph->instructions, Instruction, block->first + block->count - 1);
        uint32_t count;
        const SourceFrame *levels = code_levels_at(graph->code, last->address, &count);
        narrow_chain(&chains[block->loop], &places[block->loop], levels, count);
    }
    return places;
}

typedef struct {
    Graph *graph;
    Heat *loops;
} RoutineLoops;

static void free_examined(void *data)
{
    RoutineLoops *examined = data;
    graph_unref(examined->graph);
    g_free(examined->loops);
    g_free(examined);
}

/* Maps each Routine that has code to an Examined. */
static GHashTable *examine(HotLoops *loops, const Sites *sites, CodeLoader *loader, Store *store)
{
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, free_examined);
    for (guint i = 0; i < sites->routines->len; i++) {
        const Routine *routine = sites->routines->pdata[i];
        CodeAnswer code = {0};
        if (i < MAX_ROUTINES && routine->heat.total >= sites->weight / MIN_SHARE)
            code = code_loader_code(loader, store, routine);
        loops->pending |= code.pending;
        if (code.graph == NULL) {
            loops->unexamined += routine->heat.self;
            continue;
        }
        const RoutineLoops examined = {code.graph, g_new0(Heat, code.graph->loops->len)};
        g_hash_table_insert(all, (void *)routine, g_memdup2(&examined, sizeof examined));
    }
    return all;
}

static void credit_loops(const Sites *sites, GHashTable *all)
{
    g_autoptr(GArray) credits = credits_new();
    for (guint i = 0; i < sites->all->len; i++) {
        const Site *site = sites->all->pdata[i];
        const RoutineLoops *examined = g_hash_table_lookup(all, site->routine);
        if (examined != NULL)
            credits_add_loops(credits, site, examined->graph, examined->loops);
    }
    sites_credit(sites, credits);
}

/* For each loop, from its first block to its last. */
static AddressRange *find_spans(const Graph *graph)
{
    AddressRange *spans = g_new0(AddressRange, graph->loops->len);
    for (guint i = 0; i < graph->blocks->len; i++) {
        for (uint32_t loop = g_array_index(graph->blocks, Block, i).loop; loop != NO_INDEX;
             loop = g_array_index(graph->loops, NaturalLoop, loop).parent) {
            if (spans[loop].end == 0)
                spans[loop].start = graph_block_start(graph, i);
            spans[loop].end = graph_block_end(graph, i);
        }
    }
    return spans;
}

static void add_loops(HotLoops *loops, const Routine *routine, const RoutineLoops *examined)
{
    const Graph *graph = examined->graph;
    g_autofree SourceFrame *places = hot_loops_places(graph);
    g_autofree AddressRange *spans = find_spans(graph);
    for (guint i = 0; i < graph->loops->len; i++) {
        const NaturalLoop *loop = &g_array_index(graph->loops, NaturalLoop, i);
        HotLoop row = {routine,
                       .header = graph_block_start(graph, loop->header),
                       .depth = loop->depth,
                       .place.function = routine->name,
                       .heat = examined->loops[i],
                       .span = spans[i]};
        if (row.heat.total == 0)
            continue;
        if (places[i].file != NULL)
            row.place = (SourceFrame){
                g_string_chunk_insert_const(loops->strings, places[i].function),
                g_string_chunk_insert_const(loops->strings, places[i].file), places[i].line};
        g_array_append_val(loops->rows, row);
    }
}

static void add_recursions(HotLoops *loops, const Sites *sites)
{
    for (guint i = 0; i < sites->routines->len; i++) {
        const Routine *routine = sites->routines->pdata[i];
        const HotLoop row = {
            routine,       true, routine->start, routine->depth, {.function = routine->name},
            routine->heat, {0}};
        if (routine->depth > 1 && routine->module.kind != MODULE_UNKNOWN)
            g_array_append_val(loops->rows, row);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const Heat *a = &((const HotLoop *)left)->heat;
    const Heat *b = &((const HotLoop *)right)->heat;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    return (a->total < b->total) - (a->total > b->total);
}

HotLoops *hot_loops_new(const Sites *sites, CodeLoader *loader, Store *store)
{
    HotLoops *loops = g_new(HotLoops, 1);
    *loops = (HotLoops){.rows = g_array_new(false, false, sizeof(HotLoop)),
                        .strings = g_string_chunk_new(1024)};
    g_autoptr(GHashTable) all = examine(loops, sites, loader, store);
    credit_loops(sites, all);
    for (guint i = 0; i < sites->routines->len; i++) {
        const RoutineLoops *examined = g_hash_table_lookup(all, sites->routines->pdata[i]);
        if (examined != NULL)
            add_loops(loops, sites->routines->pdata[i], examined);
    }
    add_recursions(loops, sites);
    g_array_sort(loops->rows, compare_rows);
    return loops;
}

void hot_loops_free(HotLoops *loops)
{
    g_array_unref(loops->rows);
    g_string_chunk_free(loops->strings);
    g_free(loops);
}

char *hot_loop_name(const HotLoop *loop)
{
    if (strcmp(loop->place.function, loop->routine->name) == 0)
        return g_strdup(loop->routine->name);
    return g_strconcat(loop->place.function, " in ", loop->routine->name, NULL);
}

char *hot_loops_caveat(const HotLoops *loops, uint64_t whole)
{
    if (loops->unexamined <= whole / 100)
        return NULL;
    return g_strdup_printf("Loops are unknown for %.1f%% of the weight: kernel, JIT, absent or "
                           "hardly sampled code.",
                           100.0 * (double)loops->unexamined / (double)whole);
}
