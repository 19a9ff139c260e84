#include "drilltop/query/sites.h"

#include "../filter/matcher.h"
#include "../scan/scan.h"
#include "drilltop/base/compare.h"
#include "drilltop/base/idmap.h"

/* A site below its callers. The first node is the root, and has none. */
typedef struct {
    uint32_t parent;
    uint32_t site;
    uint32_t size; /* of its subtree */
    uint64_t total;
} SiteNode;

/* A node again, in an array in depth-first order. Its subtree ends before the index `end`. */
typedef struct {
    uint32_t site;
    uint32_t end;
    uint64_t total;
} OrderedNode;

typedef struct {
    Heat heat;
    uint32_t node; /* 0 until translated */
} StackSum;

typedef struct {
    Sites *sites;
    Matcher matcher;
    IdMap name_ids, routine_ids, site_ids, node_ids;
    GArray *nodes;
    GArray *routine_of; /* uint32_t by site */
    GString *scratch;
    /* For the current segment. */
    StackSum *stacks;
    uint32_t *frames; /* the site's index plus one */
    uint32_t path[STACK_MAX_DEPTH + 1];
} SitesBuilder;

static const char *keep(const SitesBuilder *builder, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(builder->sites->strings, text) : NULL;
}

static void begin_segment(const Dictionary *dictionary, void *user)
{
    SitesBuilder *builder = user;
    matcher_begin(&builder->matcher, dictionary);
    builder->stacks = g_new0(StackSum, dictionary_stack_count(dictionary));
    builder->frames = g_new0(uint32_t, dictionary_frame_count(dictionary));
}

static void count_block(const SampleBlock *block, void *user)
{
    SitesBuilder *builder = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&builder->matcher, block, i))
            continue;
        const uint64_t stack = block->stack[i] == STACK_ROOT ? STACK_MISSING : block->stack[i];
        builder->stacks[stack].heat.self += block->weight[i];
        builder->stacks[stack].heat.samples++;
    }
}

/* Its index plus one. */
static uint32_t find_routine(SitesBuilder *builder, const Frame *frame)
{
    const Naming *naming = &frame->naming;
    const Routine routine = {
        .module = {0, frame->module->kind, keep(builder, frame->module->path),
                   keep(builder, frame->module->build_id)},
        .module_name = keep(builder, frame_module_name(frame)),
        .name = keep(builder, frame_function_name(frame, 0, builder->scratch)),
        .start = naming->function_size != 0 ? naming->function_start : frame->address,
        .size_bytes = naming->function_size,
    };
    const char *const texts[] = {code_module_id(&routine.module), routine.module_name,
                                 routine.name};
    uint32_t name_id = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        name_id = idmap_number(&builder->name_ids, (uintptr_t)texts[i], name_id);
    GPtrArray *routines = builder->sites->routines;
    const uint32_t id = idmap_number(&builder->routine_ids, routine.start, name_id);
    if (id > routines->len)
        g_ptr_array_add(routines, g_memdup2(&routine, sizeof routine));
    return id;
}

static uint32_t find_site(SitesBuilder *builder, const Frame *frame)
{
    GPtrArray *all = builder->sites->all;
    const uint32_t routine_id = find_routine(builder, frame);
    const uint32_t id = idmap_number(&builder->site_ids, frame->address, routine_id);
    if (id > all->len) {
        const Site fresh = {all->len, builder->sites->routines->pdata[routine_id - 1],
                            .address = frame->address};
        g_ptr_array_add(all, g_memdup2(&fresh, sizeof fresh));
        g_array_append_vals(builder->routine_of, &(uint32_t){routine_id - 1}, 1);
    }
    /* One segment may have had its lines looked up where another has not. */
    Site *site = all->pdata[id - 1];
    if (site->level_count > 0 && site->levels[0].file != NULL)
        return id;
    site->level_count = frame_level_count(frame);
    site->levels = g_renew(SourceFrame, site->levels, site->level_count);
    site->levels[0] = (SourceFrame){.function = site->routine->name};
    for (uint32_t i = 0; i < frame->naming.frame_count; i++) {
        const SourceFrame *level = &frame->naming.frames[i];
        site->levels[i] =
            (SourceFrame){keep(builder, level->function), keep(builder, level->file), level->line};
    }
    return id;
}

static uint32_t translate_stack(SitesBuilder *builder, uint32_t stack)
{
    const Dictionary *dictionary = builder->matcher.dictionary;
    const StackNode *stacks = dictionary_stacks(dictionary);
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && builder->stacks[stack].node == 0; stack = stacks[stack].parent)
        builder->path[depth++] = stack;
    uint32_t node = builder->stacks[stack].node;
    while (depth-- > 0) {
        const uint32_t frame = stacks[builder->path[depth]].frame;
        if (builder->frames[frame] == 0)
            builder->frames[frame] = find_site(builder, dictionary_frame(dictionary, frame));
        const SiteNode child = {node, builder->frames[frame] - 1, 1, 0};
        node = idmap_intern(&builder->node_ids, node, child.site, builder->nodes->len);
        if (node == builder->nodes->len)
            g_array_append_val(builder->nodes, child);
        builder->stacks[builder->path[depth]].node = node;
    }
    return node;
}

static void end_segment(void *user)
{
    SitesBuilder *builder = user;
    const uint32_t count = dictionary_stack_count(builder->matcher.dictionary);
    for (uint32_t stack = 0; stack < count; stack++) {
        const Heat heat = builder->stacks[stack].heat;
        if (heat.samples == 0)
            continue;
        const uint32_t index = translate_stack(builder, stack);
        SiteNode *node = &g_array_index(builder->nodes, SiteNode, index);
        Site *site = builder->sites->all->pdata[node->site];
        node->total += heat.self;
        site->heat.self += heat.self;
        site->heat.samples += heat.samples;
    }
    g_free(builder->stacks);
    g_free(builder->frames);
}

static void order_depth_first(Sites *sites, SiteNode *nodes, uint32_t count)
{
    for (uint32_t i = count - 1; i > 0; i--) {
        nodes[nodes[i].parent].size += nodes[i].size;
        nodes[nodes[i].parent].total += nodes[i].total;
    }
    sites->weight = nodes[0].total;
    g_array_set_size(sites->visits, count - 1);
    g_autofree uint32_t *next_child = g_new0(uint32_t, count);
    for (uint32_t i = 1; i < count; i++) {
        const uint32_t place = next_child[nodes[i].parent];
        next_child[nodes[i].parent] += nodes[i].size;
        next_child[i] = place + 1;
        g_array_index(sites->visits, OrderedNode, place) =
            (OrderedNode){nodes[i].site, place + nodes[i].size, nodes[i].total};
    }
}

static void find_callees(const Sites *sites, const SiteNode *nodes, uint32_t count)
{
    g_auto(IdMap) pairs = {0};
    g_autofree uint64_t *weights = g_new0(uint64_t, count);
    g_autofree uint64_t *heaviest = g_new0(uint64_t, sites->all->len);
    for (uint32_t i = 1; i < count; i++) {
        if (nodes[i].parent == 0)
            continue;
        Site *caller = sites->all->pdata[nodes[nodes[i].parent].site];
        const Routine *callee = ((Site *)sites->all->pdata[nodes[i].site])->routine;
        uint64_t *weight = &weights[idmap_intern(&pairs, (uintptr_t)callee, caller->index, i)];
        *weight += nodes[i].total;
        if (*weight > heaviest[caller->index]) {
            heaviest[caller->index] = *weight;
            caller->callee = callee;
        }
    }
}

/* The routines must still be in the order that `routine_of` goes by. */
static void measure_depths(const Sites *sites, const uint32_t *routine_of)
{
    const OrderedNode *visits = (const void *)sites->visits->data;
    g_autofree uint32_t *open_calls = g_new0(uint32_t, sites->routines->len);
    g_autofree uint32_t *path = g_new0(uint32_t, STACK_MAX_DEPTH + 1);
    for (uint32_t at = 0, depth = 0; at < sites->visits->len; at++) {
        for (; depth > 0 && visits[path[depth - 1]].end <= at; depth--)
            open_calls[routine_of[visits[path[depth - 1]].site]]--;
        path[depth++] = at;
        const uint32_t index = routine_of[visits[at].site];
        Routine *routine = sites->routines->pdata[index];
        open_calls[index]++;
        routine->depth = MAX(routine->depth, open_calls[index]);
    }
}

DEFINE_DESCENDING(by_total, Routine *, item->heat.total)

static void sum_totals(const Sites *sites)
{
    g_autoptr(GArray) credits = credits_new();
    for (guint i = 0; i < sites->all->len; i++) {
        Site *site = sites->all->pdata[i];
        credits_add(credits, site, &site->heat, false);
        credits_add(credits, site, (Heat *)&site->routine->heat, true);
    }
    sites_credit(sites, credits);
    g_ptr_array_sort(sites->routines, by_total);
}

static void free_site(void *site)
{
    g_free(((Site *)site)->levels);
    g_free(site);
}

Sites *sites_new(Store *store, const Query *query)
{
    Sites *sites = g_new(Sites, 1);
    *sites = (Sites){
        .routines = g_ptr_array_new_with_free_func(g_free),
        .all = g_ptr_array_new_with_free_func(free_site),
        .visits = g_array_new(false, false, sizeof(OrderedNode)),
        .strings = g_string_chunk_new(16384),
    };
    g_autoptr(GArray) nodes = g_array_set_size(g_array_new(false, true, sizeof(SiteNode)), 1);
    g_autoptr(GArray) routine_of = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GString) scratch = g_string_new(NULL);
    SitesBuilder builder = {
        sites, {query}, .nodes = nodes, .routine_of = routine_of, .scratch = scratch};
    const SampleVisitor visitor = {begin_segment, count_block, end_segment};
    query_scan(store, query, &visitor, &builder);
    matcher_clear(&builder.matcher);
    idmap_clear(&builder.name_ids);
    idmap_clear(&builder.routine_ids);
    idmap_clear(&builder.site_ids);
    idmap_clear(&builder.node_ids);

    order_depth_first(sites, (void *)nodes->data, nodes->len);
    find_callees(sites, (void *)nodes->data, nodes->len);
    measure_depths(sites, (void *)routine_of->data);
    sum_totals(sites);
    return sites;
}

void sites_free(Sites *sites)
{
    g_ptr_array_unref(sites->routines);
    g_ptr_array_unref(sites->all);
    g_array_unref(sites->visits);
    g_string_chunk_free(sites->strings);
    g_free(sites);
}

GArray *credits_new(void)
{
    return g_array_new(false, false, sizeof(Credit));
}

void credits_add(GArray *credits, const Site *site, Heat *heat, bool own)
{
    g_array_append_vals(credits, &(Credit){site, heat, own}, 1);
}

void credits_add_loops(GArray *credits, const Site *site, const Graph *graph, Heat *loops)
{
    const uint32_t block = graph_block_at(graph, site->address);
    const uint32_t innermost =
        block != NO_INDEX ? g_array_index(graph->blocks, Block, block).loop : NO_INDEX;
    for (uint32_t loop = innermost; loop != NO_INDEX;
         loop = g_array_index(graph->loops, NaturalLoop, loop).parent)
        credits_add(credits, site, &loops[loop], loop == innermost);
}

void sites_credit(const Sites *sites, const GArray *credits)
{
    /* A credit's id is its index plus one. All credits of one Heat use the first one's `counted`.
     */
    typedef struct {
        uint32_t next; /* of the same site */
        uint32_t first_alike;
        uint32_t counted; /* visits before this lie in a subtree that has been added */
    } CreditLink;
    const Credit *all = (const void *)credits->data;
    g_autofree uint32_t *firsts = g_new0(uint32_t, sites->all->len);
    g_autofree CreditLink *links = g_new0(CreditLink, credits->len + 1);
    g_auto(IdMap) heats = {0};
    for (uint32_t id = 1; id <= credits->len; id++) {
        const Credit *credit = &all[id - 1];
        links[id] = (CreditLink){firsts[credit->site->index],
                                 idmap_intern(&heats, (uintptr_t)credit->heat, 0, id), 0};
        firsts[credit->site->index] = id;
        credit->heat->self += credit->own ? credit->site->heat.self : 0;
        credit->heat->samples += credit->own ? credit->site->heat.samples : 0;
    }
    for (guint at = 0; at < sites->visits->len; at++) {
        const OrderedNode *visit = &g_array_index(sites->visits, OrderedNode, at);
        for (uint32_t id = firsts[visit->site]; id != 0; id = links[id].next) {
            uint32_t *counted = &links[links[id].first_alike].counted;
            if (at >= *counted) {
                all[id - 1].heat->total += visit->total;
                *counted = visit->end;
            }
        }
    }
}

bool routine_shares_module(const Routine *a, const Routine *b)
{
    return strcmp(a->module_name, b->module_name) == 0 &&
           strcmp(code_module_id(&a->module), code_module_id(&b->module)) == 0;
}
