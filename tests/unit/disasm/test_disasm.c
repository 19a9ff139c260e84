#include <elf.h>

#include "check.h"
#include "drilltop/disasm/graph.h"
#include "drilltop/disasm/spelling.h"

#define START 0x1000
#define BLOCKS 12

static Code *code_of(uint16_t machine, const void *bytes, size_t size_bytes)
{
    Code *code = code_new("id", machine, START);
    g_byte_array_append(code->bytes, bytes, (guint)size_bytes);
    return code;
}

#define X86(text) code_of(EM_X86_64, text, sizeof(text) - 1)

static const Block *block_at(const Graph *graph, uint32_t offset)
{
    return &g_array_index(graph->blocks, Block, graph_block_at(graph, START + offset));
}

static void tail_calls_leave_and_unknown_jumps_only_guess(G_GNUC_UNUSED void **state)
{
    /* 0: je out; 2: jmp rax; 4: nop; 5: inc eax; jmp 0 */
    g_autoptr(Code) code = X86("\x74\x70\xff\xe0\x90\xff\xc0\xeb\xf7");
    g_autoptr(Graph) graph = graph_new(code);
    assert_int_equal(block_at(graph, 0)->leave, LEAVE_JUMP);
    assert_int_equal(block_at(graph, 2)->leave, LEAVE_UNKNOWN);
    assert_true(block_at(graph, 4)->padding);
    assert_int_equal(block_at(graph, 2)->edge_count, 1);
    const Edge *guess = &g_array_index(graph->edges, Edge, block_at(graph, 2)->first_edge);
    assert_int_equal(guess->kind, EDGE_GUESS);
    assert_int_equal(graph_block_start(graph, guess->to), START + 5);
}

static void a_call_that_never_returns_makes_no_loop(G_GNUC_UNUSED void **state)
{
    /* 0: je 3; ret; 3: call 0x1108; jmp 0 */
    for (int returns = 0; returns <= 1; returns++) {
        g_autoptr(Code) code = X86("\x74\x01\xc3\xe8\x00\x01\x00\x00\xeb\xf6");
        const CodeTarget target = {0x1108, returns ? "puts@plt" : "abort@plt", 0x1108, 16};
        g_array_append_val(code->targets, target);
        g_autoptr(Graph) graph = graph_new(code);
        assert_int_equal(block_at(graph, 0)->loop != NO_INDEX, returns);
    }
}

static void a_cycle_with_two_ways_in_is_no_loop(G_GNUC_UNUSED void **state)
{
    /* 0: je 4; 2: inc eax; 4: jne 2; ret */
    g_autoptr(Code) code = X86("\x74\x02\xff\xc0\x75\xfc\xc3");
    g_autoptr(Graph) graph = graph_new(code);
    assert_int_equal(graph->loops->len, 0);
    assert_true(graph->irreducible);
}

/* The blocks that `from` reaches without passing `avoided`, as bits. */
static uint32_t reach(const Graph *graph, uint32_t from, uint32_t avoided)
{
    uint32_t reached = from == avoided ? 0 : 1U << from;
    for (int round = 0; round < BLOCKS; round++) {
        for (guint i = 0; i < graph->edges->len; i++) {
            const Edge *edge = &g_array_index(graph->edges, Edge, i);
            if ((reached >> edge->from & 1) != 0 && edge->to != avoided)
                reached |= 1U << edge->to;
        }
    }
    return reached;
}

/* Straight from the definition: how many headers have a natural loop that holds the block. */
static uint32_t count_loops_around(const Graph *graph, uint32_t block)
{
    uint32_t headers = 0;
    for (guint i = 0; i < graph->edges->len; i++) {
        const Edge *edge = &g_array_index(graph->edges, Edge, i);
        const bool is_back = (reach(graph, 0, edge->to) >> edge->from & 1) == 0;
        if (is_back && (block == edge->to || (reach(graph, block, edge->to) >> edge->from & 1)))
            headers |= 1U << edge->to;
    }
    return (uint32_t)__builtin_popcount(headers);
}

static void loops_match_their_definition(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 500; round++) {
        uint8_t bytes[2 * BLOCKS];
        for (int i = 0; i < BLOCKS; i++) {
            bytes[2 * i] = 0x74;
            bytes[2 * i + 1] = (uint8_t)(2 * (g_rand_int_range(random, 0, BLOCKS) - i - 1));
        }
        g_autoptr(Code) code = code_of(EM_X86_64, bytes, sizeof bytes);
        g_autoptr(Graph) graph = graph_new(code);
        for (uint32_t block = 0; block < BLOCKS; block++) {
            const uint32_t loop = g_array_index(graph->blocks, Block, block).loop;
            assert_int_equal(loop != NO_INDEX ? g_array_index(graph->loops, NaturalLoop, loop).depth
                                              : 0,
                             count_loops_around(graph, block));
        }
    }
}

static void add_branch(Code *code, uint32_t to_block)
{
    const uint32_t distance = 6 * to_block - code->bytes->len - 6;
    g_byte_array_append(code->bytes, (const uint8_t *)"\x0f\x84", 2);
    g_byte_array_append(code->bytes, (const uint8_t *)&distance, sizeof distance);
}

/* The second half of the blocks each jump back to their mirror image in the first. */
static void the_deepest_nest_is_cut_to_the_limit(G_GNUC_UNUSED void **state)
{
    const uint32_t count = CODE_MAX_BYTES / 12 * 2;
    g_autoptr(Code) code = X86("");
    for (uint32_t i = 0; i < count; i++)
        add_branch(code, i < count / 2 ? i + 1 : count - 1 - i);
    g_autoptr(Graph) graph = graph_new(code);
    assert_false(graph->irreducible);
    assert_int_equal(graph->loops->len, 64);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t index = g_array_index(graph->blocks, Block, i).loop;
        const NaturalLoop *loop = &g_array_index(graph->loops, NaturalLoop, index);
        assert_int_equal(loop->header, MIN(MIN(i, count - 1 - i), 63));
        assert_int_equal(loop->depth, loop->header + 1);
        assert_int_equal(loop->parent, loop->depth > 1 ? index + 1 : NO_INDEX);
    }
}

static size_t read_noise(G_GNUC_UNUSED uint64_t address, void *bytes, size_t size_bytes,
                         void *random)
{
    for (size_t i = 0; i < size_bytes; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)g_rand_int(random);
    return size_bytes;
}

static void any_bytes_are_covered_exactly(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(Disassembler) disassembler = disassembler_new();
    for (int round = 0; round < 40; round++) {
        uint8_t bytes[4096];
        const size_t size_bytes = read_noise(0, bytes, sizeof bytes - (size_t)round, random);
        g_autoptr(Code) code = code_of(round % 2 ? EM_X86_64 : EM_AARCH64, bytes, size_bytes);
        g_autoptr(GArray) instructions = instructions_decode(code);
        instructions_read_switches(code, instructions, read_noise, random);
        g_autoptr(Graph) graph = graph_new(code);
        uint64_t next = START;
        for (guint i = 0; i < instructions->len; i++) {
            const Instruction *instruction = &g_array_index(instructions, Instruction, i);
            g_autofree char *text = disassembler_format(disassembler, code, instruction);
            assert_true(text[0] != '\0');
            assert_int_equal(instruction->address, next);
            assert_int_not_equal(graph_block_at(graph, next), NO_INDEX);
            next += instruction->size_bytes;
        }
        assert_int_equal(next, START + size_bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tail_calls_leave_and_unknown_jumps_only_guess),
        cmocka_unit_test(a_call_that_never_returns_makes_no_loop),
        cmocka_unit_test(a_cycle_with_two_ways_in_is_no_loop),
        cmocka_unit_test(loops_match_their_definition),
        cmocka_unit_test(the_deepest_nest_is_cut_to_the_limit),
        cmocka_unit_test(any_bytes_are_covered_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
