/* A small library with one of each thing that drilltop reads from a binary. It is never run. */
#include <stdint.h>

int elsewhere(int value);
int choose(int kind, int value);

int total;

static inline __attribute__((always_inline)) int sum_to(int limit)
{
    int sum = 0;
    for (int i = 0; i < limit; i++)
        sum += elsewhere(i);
    return sum;
}

int choose(int kind, int value)
{
    switch (kind) {
    case 0:
        return sum_to(value);
    case 1:
        return total += value;
    case 2:
        return elsewhere(total) * 3;
    case 3:
        return total ^= value;
    case 4:
        return elsewhere(value) - total;
    default:
        return 0;
    }
}

/* Go's function table, with one function of 16 bytes at the start of the text. */
typedef struct {
    uint32_t magic;
    uint8_t padding[2], instruction_bytes, word_bytes;
    uint64_t functions, files, text, names_at, units_at, files_at, steps_at, index_at;
    uint32_t index[4];
    uint32_t record[11];
    char name[8];
    uint8_t steps[8];
} GoTable;

__attribute__((used, section(".gopclntab"))) static const GoTable go_table = {
    .magic = 0xfffffff1,
    .instruction_bytes = 1,
    .word_bytes = 8,
    .functions = 1,
    .names_at = __builtin_offsetof(GoTable, name),
    .steps_at = __builtin_offsetof(GoTable, steps),
    .index_at = __builtin_offsetof(GoTable, index),
    .index = {0, sizeof go_table.index, 16},
    .record = {[4] = 1},
    .name = "main.f",
    .steps = {0, 2, 4, 32, 12},
};
