#include "drilltop/disasm/graph.h"

#include "loops.h"

/* Indirect jumps times their targets can be vast. Past this, the jumps lead to unknown places. */
#define MAX_INDIRECT_EDGES 262144

/* What is known of an instruction before there are blocks. */
enum {
    STARTS_BLOCK = 1,
    IS_TARGET = 2,
};

typedef struct {
    Graph *graph;
    const Instruction *instructions;
    uint8_t *marks;
    GArray *orphans;   /* blocks that nothing is known to lead to */
    guint next_switch; /* the first that is not behind the block in hand */
} GraphBuilder;

static void mark_target(const GraphBuilder *builder, uint64_t address)
{
    const uint32_t index = instructions_find(builder->graph->instructions, address);
    if (index != NO_INDEX)
        builder->marks[index] |= STARTS_BLOCK | IS_TARGET;
}

static void mark_starts(const GraphBuilder *builder)
{
    const Code *code = builder->graph->code;
    mark_target(builder, code->start);
    for (guint i = 0; i < builder->graph->instructions->len; i++) {
        const Instruction *instruction = &builder->instructions[i];
        if (instruction->flow >= FLOW_BRANCH)
            builder->marks[i + 1] |= STARTS_BLOCK;
        if ((instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) &&
            instruction->target != 0)
            mark_target(builder, instruction->target);
    }
    for (guint i = 0; i < code->cases->len; i++)
        mark_target(builder, code->start + g_array_index(code->cases, uint32_t, i));
}

static void cut_blocks(const GraphBuilder *builder)
{
    Graph *graph = builder->graph;
    bool reached = true;
    for (guint i = 0; i < graph->instructions->len; i++) {
        const Flow flow = builder->instructions[i].flow;
        reached |= (builder->marks[i] & IS_TARGET) != 0;
        /* Padding that nothing reaches is no part of what follows it. */
        const bool orphan = !reached && flow != FLOW_PADDING && flow != FLOW_STOP;
        if (orphan)
            g_array_append_val(builder->orphans, graph->blocks->len);
        if (orphan || (builder->marks[i] & STARTS_BLOCK) != 0)
            g_array_append_vals(
                graph->blocks,
                &(Block){.first = i, .loop = NO_INDEX, .padding = !reached && flow == FLOW_PADDING},
                1);
        const uint32_t block = graph->blocks->len - 1;
        g_array_index(graph->blocks, Block, block).count++;
        g_array_append_val(graph->block_of, block);
        reached = (reached || orphan) && flow < FLOW_JUMP;
    }
}

static void add_edge(Graph *graph, uint32_t from, uint32_t to, EdgeKind kind)
{
    if (to < graph->blocks->len)
        g_array_append_vals(graph->edges, &(Edge){from, to, kind}, 1);
}

static BlockExit link_indirect(GraphBuilder *builder, uint32_t from, const Instruction *jump)
{
    Graph *graph = builder->graph;
    const Code *code = graph->code;
    const CodeSwitch *switches = (const void *)code->switches->data;
    const uint64_t offset = jump->address - code->start;
    guint *at = &builder->next_switch;
    while (*at < code->switches->len && switches[*at].offset < offset)
        (*at)++;
    if (graph->edges->len > MAX_INDIRECT_EDGES)
        return LEAVE_UNKNOWN;
    if (*at == code->switches->len || switches[*at].offset != offset) {
        for (guint i = 0; i < builder->orphans->len; i++)
            add_edge(graph, from, g_array_index(builder->orphans, uint32_t, i), EDGE_GUESS);
        return LEAVE_UNKNOWN;
    }
    const uint32_t *cases = &g_array_index(code->cases, uint32_t, switches[*at].first_case);
    for (uint32_t i = 0; i < switches[*at].case_count; i++)
        add_edge(graph, from, graph_block_at(graph, code->start + cases[i]), EDGE_CASE);
    return LEAVE_NEVER;
}

static BlockExit link_block(GraphBuilder *builder, uint32_t from, const Instruction *last)
{
    Graph *graph = builder->graph;
    if (last->flow == FLOW_RETURN || last->flow == FLOW_STOP)
        return last->flow == FLOW_RETURN ? LEAVE_RETURN : LEAVE_STOP;
    if (last->flow != FLOW_JUMP)
        add_edge(graph, from, from + 1, EDGE_NEXT);
    if (last->flow < FLOW_BRANCH)
        return LEAVE_NEVER;
    if (last->target == 0)
        return link_indirect(builder, from, last);
    const uint32_t to = graph_block_at(graph, last->target);
    if (last->flow == FLOW_JUMP || to != from + 1)
        add_edge(graph, from, to, EDGE_JUMP);
    return to == NO_INDEX ? LEAVE_JUMP : LEAVE_NEVER;
}

Graph *graph_new(Code *code)
{
    Graph *graph = g_atomic_rc_box_new(Graph);
    *graph = (Graph){
        .code = code_ref(code),
        .instructions = instructions_decode(code),
        .block_of = g_array_new(false, false, sizeof(uint32_t)),
        .blocks = g_array_new(false, false, sizeof(Block)),
        .edges = g_array_new(false, false, sizeof(Edge)),
        .loops = g_array_new(false, false, sizeof(NaturalLoop)),
    };
    g_autofree uint8_t *marks = g_new0(uint8_t, graph->instructions->len + 1);
    g_autoptr(GArray) orphans = g_array_new(false, false, sizeof(uint32_t));
    GraphBuilder builder = {graph, (const void *)graph->instructions->data, marks, orphans, 0};
    mark_starts(&builder);
    cut_blocks(&builder);
    for (guint i = 0; i < graph->blocks->len; i++) {
        Block *block = &g_array_index(graph->blocks, Block, i);
        block->first_edge = graph->edges->len;
        block->leave =
            link_block(&builder, i, &builder.instructions[block->first + block->count - 1]);
        block->edge_count = graph->edges->len - block->first_edge;
    }
    loops_find(graph);
    return graph;
}

Graph *graph_ref(Graph *graph)
{
    return g_atomic_rc_box_acquire(graph);
}

static void clear(void *data)
{
    Graph *graph = data;
    code_unref(graph->code);
    g_array_unref(graph->instructions);
    g_array_unref(graph->block_of);
    g_array_unref(graph->blocks);
    g_array_unref(graph->edges);
    g_array_unref(graph->loops);
}

void graph_unref(Graph *graph)
{
    g_atomic_rc_box_release_full(graph, clear);
}

uint32_t graph_block_at(const Graph *graph, uint64_t address)
{
    const uint32_t index = instructions_find(graph->instructions, address);
    return index != NO_INDEX ? g_array_index(graph->block_of, uint32_t, index) : NO_INDEX;
}

uint64_t graph_block_start(const Graph *graph, uint32_t block)
{
    const uint32_t first = g_array_index(graph->blocks, Block, block).first;
    return g_array_index(graph->instructions, Instruction, first).address;
}

uint64_t graph_block_end(const Graph *graph, uint32_t block)
{
    return block + 1 < graph->blocks->len ? graph_block_start(graph, block + 1)
                                          : graph->code->start + graph->code->bytes->len;
}
