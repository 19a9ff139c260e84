#include "unwind_rule.h"

#include <dwarf.h>

#include "drilltop/base/cursor.h"
#include "drilltop/base/search.h"

#ifdef __x86_64__
#define REGISTER_FP 6
#define REGISTER_SP 7
#else
#define REGISTER_FP 29
#define REGISTER_SP 31
#endif

#define MAX_REMEMBERED 8
#define MAX_CFA_BYTES (1 << 29)

/* Where a register is, other than at an offset from the CFA. Real offsets are negative. */
enum {
    UNCHANGED = 0,
    UNDEFINED = 1,
    ELSEWHERE = 2,
};

typedef struct {
    uint64_t cfa_register; /* UINT64_MAX for an expression */
    int64_t cfa_offset;
    int64_t return_offset;
    int64_t fp_offset;
} CfiRow;

typedef struct {
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    uint8_t encoding; /* of the FDE's addresses */
    bool augmented;
    bool signal;
    uint64_t location;
    CfiRow row;
    CfiRow initial;
    CfiRow remembered[MAX_REMEMBERED];
    uint32_t remembered_count;
} CfiState;

static int64_t take_signed(Cursor *cursor)
{
    const uint8_t *start = cursor->at;
    const uint64_t value = cursor_varint(cursor);
    const size_t bits = 7 * (size_t)(cursor->at - start);
    return (int64_t)(bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits
                                                                  : value);
}

/* Without the base that the encoding's high bits name. */
static uint64_t take_encoded(Cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

static Cursor open_record(const uint8_t *record)
{
    Cursor length = cursor_over(record, sizeof(uint32_t));
    const uint32_t size_bytes = cursor_u32(&length);
    return cursor_over(length.at, size_bytes != UINT32_MAX ? size_bytes : 0);
}

/* Every linker writes the search table in this one form. Gives the function's start too. */
static const uint8_t *find_fde(const uint8_t *table, uint64_t address, uint64_t *start)
{
    if (table == NULL || table[0] != 1 || (table[1] & 0x07) != DW_EH_PE_udata4 ||
        table[2] != DW_EH_PE_udata4 || table[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    const int32_t *words = (const void *)table;
    const int32_t *pairs = words + 3;
    const int64_t offset = (int64_t)(address - (uintptr_t)table);
    const size_t low = SEARCH_FIRST(i, 0, (size_t)(uint32_t)words[2], pairs[2 * i] > offset);
    if (low == 0)
        return NULL;
    *start = (uintptr_t)(table + pairs[2 * low - 2]);
    return table + pairs[2 * low - 1];
}

/* Leaves the cursor at the CIE's instructions. */
static void read_cie(CfiState *state, Cursor *cie)
{
    cursor_u32(cie);
    const uint8_t version = cursor_u8(cie);
    const char *letters = cursor_string(cie);
    state->code_factor = cursor_varint(cie);
    state->data_factor = take_signed(cie);
    state->return_register = version == 1 ? cursor_u8(cie) : cursor_varint(cie);
    state->augmented = letters[0] == 'z';
    if (!state->augmented)
        return;
    Cursor data = cursor_slice(cie, cursor_varint(cie));
    for (; *letters != '\0'; letters++) {
        if (*letters == 'R')
            state->encoding = cursor_u8(&data);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            take_encoded(&data, cursor_u8(&data));
        else if (*letters == 'S')
            state->signal = true;
    }
    cie->failed |= data.failed;
}

static void place(CfiState *state, uint64_t number, int64_t where)
{
    if (number == state->return_register)
        state->row.return_offset = where;
    else if (number == REGISTER_FP)
        state->row.fp_offset = where;
    else if (number == REGISTER_SP && where != UNCHANGED)
        state->row.cfa_register = UINT64_MAX;
}

static void save(CfiState *state, uint64_t number, int64_t factored)
{
    const int64_t offset = factored * state->data_factor;
    place(state, number, offset < 0 ? offset : ELSEWHERE);
}

static void restore(CfiState *state, uint64_t number)
{
    place(state, number,
          number == state->return_register ? state->initial.return_offset
          : number == REGISTER_FP          ? state->initial.fp_offset
                                           : UNCHANGED);
}

/* The instructions whose first operand is a register. */
static void run_for_register(CfiState *state, Cursor *code, uint8_t operation)
{
    const uint64_t number = cursor_varint(code);
    switch (operation) {
    case DW_CFA_offset_extended:
        save(state, number, (int64_t)cursor_varint(code));
        break;
    case DW_CFA_offset_extended_sf:
        save(state, number, take_signed(code));
        break;
    case DW_CFA_restore_extended:
        restore(state, number);
        break;
    case DW_CFA_undefined:
        place(state, number, UNDEFINED);
        break;
    case DW_CFA_same_value:
        place(state, number, UNCHANGED);
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        cursor_varint(code);
        place(state, number, ELSEWHERE);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        cursor_take(code, cursor_varint(code));
        place(state, number, ELSEWHERE);
        break;
    case DW_CFA_def_cfa:
        state->row.cfa_offset = (int64_t)cursor_varint(code);
        state->row.cfa_register = number;
        break;
    case DW_CFA_def_cfa_register:
        state->row.cfa_register = number;
        break;
    default:
        cursor_fail(code);
    }
}

static void run_extended(CfiState *state, Cursor *code, uint8_t operation)
{
    switch (operation) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* the walk strips every address */
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        state->location +=
            cursor_uint(code, 1U << (operation - DW_CFA_advance_loc1)) * state->code_factor;
        break;
    case DW_CFA_remember_state:
        if (state->remembered_count == MAX_REMEMBERED)
            cursor_fail(code);
        else
            state->remembered[state->remembered_count++] = state->row;
        break;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            cursor_fail(code);
        else
            state->row = state->remembered[--state->remembered_count];
        break;
    case DW_CFA_def_cfa_offset:
        state->row.cfa_offset = (int64_t)cursor_varint(code);
        break;
    case DW_CFA_def_cfa_expression:
        cursor_take(code, cursor_varint(code));
        state->row.cfa_register = UINT64_MAX;
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(code);
        break;
    default:
        run_for_register(state, code, operation);
    }
}

static bool run(CfiState *state, Cursor code, uint64_t address)
{
    while (cursor_left(&code) > 0 && state->location <= address) {
        const uint8_t operation = cursor_u8(&code);
        const uint8_t operand = operation & 0x3f;
        if (operation >= DW_CFA_restore)
            restore(state, operand);
        else if (operation >= DW_CFA_offset)
            save(state, operand, (int64_t)cursor_varint(&code));
        else if (operation >= DW_CFA_advance_loc)
            state->location += operand * state->code_factor;
        else
            run_extended(state, &code, operation);
    }
    return !code.failed;
}

static bool fits_words(int64_t offset)
{
    return offset <= 0 && offset % 8 == 0 && offset >= -8 * (int64_t)UINT16_MAX;
}

static UnwindRule compact(const CfiRow *row)
{
    if (row->return_offset == UNDEFINED)
        return (UnwindRule){.kind = RULE_OUTERMOST};
    if ((row->cfa_register != REGISTER_SP && row->cfa_register != REGISTER_FP) ||
        row->cfa_offset < 0 || row->cfa_offset >= MAX_CFA_BYTES ||
        row->return_offset == UNCHANGED || !fits_words(row->return_offset) ||
        !fits_words(row->fp_offset))
        return (UnwindRule){.kind = RULE_COMPLEX};
    return (UnwindRule){
        .kind = row->cfa_register == REGISTER_SP ? RULE_FROM_SP : RULE_FROM_FP,
        .cfa_bytes = (uint32_t)row->cfa_offset & (MAX_CFA_BYTES - 1),
        .return_words = (uint16_t)(-row->return_offset / 8),
        .fp_words = (uint16_t)(-row->fp_offset / 8),
    };
}

UnwindRule unwind_rule_find(const uint8_t *table, uint64_t address)
{
    CfiState state = {0};
    const uint8_t *record = find_fde(table, address, &state.location);
    if (record == NULL)
        return (UnwindRule){.kind = RULE_UNKNOWN};
    Cursor fde = open_record(record);
    Cursor cie = open_record(record + sizeof(uint32_t) - cursor_u32(&fde));
    read_cie(&state, &cie);
    take_encoded(&fde, state.encoding);
    if (address - state.location >= take_encoded(&fde, state.encoding))
        return (UnwindRule){.kind = RULE_UNKNOWN};
    if (state.augmented)
        cursor_take(&fde, cursor_varint(&fde));

    const bool understood = run(&state, cie, address);
    state.initial = state.row;
    if (!understood || state.signal || !run(&state, fde, address))
        return (UnwindRule){.kind = RULE_COMPLEX};
    return compact(&state.row);
}
