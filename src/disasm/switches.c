/* Reads jump tables. A table counts only if its entries lead to the starts of instructions. */
#include "machine.h"

#define MAX_CASES 4096
#define MAX_JUMPS 4096

typedef struct {
    JumpTable table;
    CodeSwitch jump;
} TableJump;

/*
 * For each instruction, the one before it on a shortest path from the entry. What only a table
 * leads to is taken to follow the instruction above it.
 */
static uint32_t *find_previous(const GArray *instructions)
{
    const Instruction *all = (const void *)instructions->data;
    const uint32_t count = instructions->len;
    uint32_t *previous = g_new(uint32_t, count);
    g_autofree bool *seen = g_new0(bool, count);
    g_autofree uint32_t *queue = g_new(uint32_t, count);
    for (uint32_t root = 0, head = 0, tail = 0; root < count; root++) {
        if (seen[root])
            continue;
        seen[root] = true;
        previous[root] = root > 0 ? root - 1 : NO_INDEX;
        for (queue[tail++] = root; head < tail; head++) {
            const uint32_t at = queue[head];
            const bool jumps = all[at].flow == FLOW_BRANCH || all[at].flow == FLOW_JUMP;
            const uint32_t next[] = {all[at].flow < FLOW_JUMP ? at + 1 : NO_INDEX,
                                     jumps ? instructions_find(instructions, all[at].target)
                                           : NO_INDEX};
            for (size_t i = 0; i < G_N_ELEMENTS(next); i++) {
                if (next[i] >= count || seen[next[i]])
                    continue;
                seen[next[i]] = true;
                previous[next[i]] = at;
                queue[tail++] = next[i];
            }
        }
    }
    return previous;
}

static int by_table(const void *left, const void *right)
{
    const JumpTable *a = &((const TableJump *)left)->table;
    const JumpTable *b = &((const TableJump *)right)->table;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->count < b->count) - (a->count > b->count);
}

static int by_offset(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static GArray *find_table_jumps(const Code *code, const GArray *instructions)
{
    GArray *table_jumps = g_array_new(false, false, sizeof(TableJump));
    g_autofree uint32_t *previous = find_previous(instructions);
    Backtrack backtrack = {code, (const void *)instructions->data, previous, 0};
    for (uint32_t jumps = 0; backtrack.at < instructions->len && jumps < MAX_JUMPS;
         backtrack.at++) {
        const Instruction *instruction = backtrack_instruction(&backtrack);
        if (instruction->flow != FLOW_JUMP || instruction->target != 0)
            continue;
        jumps++;
        TableJump table_jump = {.jump.offset = (uint32_t)(instruction->address - code->start)};
        if (instruction_set_of(code->machine)->find_table(backtrack, &table_jump.table))
            g_array_append_val(table_jumps, table_jump);
    }
    g_array_sort(table_jumps, by_table);
    return table_jumps;
}

/* Appends the distinct cases, skipping those outside the function, as in its .cold part. */
static void add_cases(Code *code, const GArray *instructions, const JumpTable *table,
                      Cursor entries)
{
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint32_t));
    while (cursor_left(&entries) >= table->entry_bytes) {
        uint64_t entry = cursor_uint(&entries, table->entry_bytes);
        if (table->is_signed)
            entry = sign_extend(entry, table->entry_bytes * 8);
        const uint64_t address = table->base + (entry << table->shift);
        const uint32_t index = instructions_find(instructions, address);
        if (index != NO_INDEX && g_array_index(instructions, Instruction, index).address == address)
            g_array_append_vals(offsets, &(uint32_t){(uint32_t)(address - code->start)}, 1);
        else if (table->count == 0)
            break;
        else if (index != NO_INDEX)
            return;
    }
    g_array_sort(offsets, by_offset);
    const uint32_t *sorted = (const void *)offsets->data;
    for (guint i = 0; i < offsets->len && code->cases->len < CODE_MAX_ENTRIES; i++)
        if (i == 0 || sorted[i] != sorted[i - 1])
            g_array_append_val(code->cases, sorted[i]);
}

void instructions_read_switches(Code *code, const GArray *instructions, ReadMemory read, void *user)
{
    g_autoptr(GArray) table_jumps = find_table_jumps(code, instructions);
    const TableJump *all = (const void *)table_jumps->data;
    g_autofree uint8_t *entries = g_malloc(MAX_CASES * sizeof(uint64_t));
    for (guint first = 0, end = 0; first < table_jumps->len; first = end) {
        const JumpTable *table = &all[first].table;
        while (end < table_jumps->len && all[end].table.address == table->address)
            end++;
        uint64_t size_bytes =
            MIN(table->count > 0 ? table->count : MAX_CASES, MAX_CASES) * table->entry_bytes;
        if (end < table_jumps->len)
            size_bytes = MIN(size_bytes, all[end].table.address - table->address);
        const uint32_t first_case = code->cases->len;
        add_cases(code, instructions, table,
                  cursor_over(entries, read(table->address, entries, size_bytes, user)));
        for (guint i = first; i < end && code->cases->len > first_case; i++) {
            const CodeSwitch jump = {all[i].jump.offset, first_case, code->cases->len - first_case};
            g_array_append_val(code->switches, jump);
        }
    }
    G_STATIC_ASSERT(offsetof(CodeSwitch, offset) == 0);
    g_array_sort(code->switches, by_offset);
}
