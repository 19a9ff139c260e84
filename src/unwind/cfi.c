#include "cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

/*
 * Given a real file, libdw loads whole sections and keeps every entry that it has seen. So it gets
 * a tiny ELF file in memory, whose .eh_frame holds the one function.
 */
#define SECTION_NAMES "\0.eh_frame"

#define DEFINE_WRAPPER(bits)                                                                    \
    static void wrap_##bits(GByteArray *out, uint16_t machine, const FrameDescription *entry)   \
    {                                                                                           \
        typedef struct {                                                                        \
            Elf##bits##_Ehdr header;                                                            \
            Elf##bits##_Shdr sections[3];                                                       \
            char names[16];                                                                     \
        } Wrapper;                                                                              \
        const Wrapper wrapper = {                                                               \
            .header.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, ELFDATA2LSB, \
                               EV_CURRENT},                                                     \
            .header.e_type = ET_DYN,                                                            \
            .header.e_machine = machine,                                                        \
            .header.e_version = EV_CURRENT,                                                     \
            .header.e_shoff = offsetof(Wrapper, sections),                                      \
            .header.e_shentsize = sizeof wrapper.sections[0],                                   \
            .header.e_shnum = G_N_ELEMENTS(wrapper.sections),                                   \
            .header.e_shstrndx = 1,                                                             \
            .sections[1].sh_type = SHT_STRTAB,                                                  \
            .sections[1].sh_offset = offsetof(Wrapper, names),                                  \
            .sections[1].sh_size = sizeof SECTION_NAMES,                                        \
            .sections[2].sh_name = 1,                                                           \
            .sections[2].sh_type = SHT_PROGBITS,                                                \
            .sections[2].sh_addr = (Elf##bits##_Addr)entry->section_address,                    \
            .sections[2].sh_offset = sizeof wrapper,                                            \
            .sections[2].sh_size = entry->section->len,                                         \
            .names = SECTION_NAMES,                                                             \
        };                                                                                      \
        g_byte_array_append(out, (const uint8_t *)&wrapper, sizeof wrapper);                    \
        g_byte_array_append(out, entry->section->data, entry->section->len);                    \
    }

DEFINE_WRAPPER(32)
DEFINE_WRAPPER(64)

static bool fits(uint64_t operand)
{
    return (int64_t)operand > INT32_MIN && (int64_t)operand <= INT32_MAX;
}

/* Takes the forms that libdw gives to offsets and registers, and `bregN OFFSET`. */
static ValueRule value_rule_from(const Dwarf_Op *ops, size_t count, bool is_location)
{
    const ValueRule unknown = value_of(NO_REGISTER, 0);
    const bool is_value = count > 1 && ops[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    /* libdw may put the CFA in front of an expression that has no use for it. */
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom != DW_OP_plus_uconst) {
        ops++;
        count--;
    }
    uint64_t base = ops[0].number;
    uint64_t offset = ops[0].number2;
    if (ops[0].atom == DW_OP_call_frame_cfa && count <= 2) {
        base = BASE_CFA;
        offset = count == 2 ? ops[1].number : 0;
    } else if (count == 1 && ops[0].atom >= DW_OP_breg0 && ops[0].atom <= DW_OP_breg31) {
        base = (uint64_t)ops[0].atom - DW_OP_breg0;
        offset = ops[0].number;
    } else if (count != 1 || base >= MAX_REGISTERS ||
               (ops[0].atom != DW_OP_regx && ops[0].atom != DW_OP_bregx)) {
        return unknown;
    } else if (ops[0].atom == DW_OP_regx) {
        return value_of((uint8_t)base, 0);
    }
    if (!fits(offset))
        return unknown;
    return is_location && !is_value ? value_at((uint8_t)base, (int32_t)offset)
                                    : value_of((uint8_t)base, (int32_t)offset);
}

static DwarfOperation operation_from(const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return (DwarfOperation){DW_OP_consts, op->atom - DW_OP_lit0};
    if (!fits(op->number))
        return (DwarfOperation){DW_OP_nop, 0};
    const bool is_constant = op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
    return (DwarfOperation){is_constant ? DW_OP_consts : op->atom, (int32_t)op->number};
}

static void read_cfa(Dwarf_Frame *frame, Rule *rule)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0 || count > RULE_MAX_OPERATIONS)
        return;
    if (count == 1 && ops[0].atom != DW_OP_call_frame_cfa) {
        rule->cfa = value_rule_from(ops, count, false);
        return;
    }
    for (size_t i = 0; i < count; i++)
        rule->operations[rule->operation_count++] = operation_from(&ops[i]);
}

typedef enum {
    COLUMN_UNDEFINED,
    COLUMN_UNCHANGED,
    COLUMN_HAS_RULE,
} ColumnState;

static ColumnState read_column(Dwarf_Frame *frame, int number, ValueRule *value_rule)
{
    Dwarf_Op room[3] = {0};
    Dwarf_Op *ops;
    size_t count;
    *value_rule = value_of(NO_REGISTER, 0);
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return COLUMN_HAS_RULE;
    if (count == 0)
        return ops == NULL ? COLUMN_UNCHANGED : COLUMN_UNDEFINED;
    *value_rule = value_rule_from(ops, count, true);
    return COLUMN_HAS_RULE;
}

static void note_record(const Arch *arch, Rule *rule, ValueRule pointer)
{
    const ValueRule ra = rule->return_address;
    if (!pointer.load || !ra.load)
        return;
    /* A realigned frame keeps a copy of the return address beside the saved pointer. */
    if (rule->operation_count > 0) {
        rule->has_record = pointer.base == arch->frame_pointer && pointer.offset == 0;
        return;
    }
    /* x86 code without frame pointers often saves that register first, like any other. */
    rule->has_record =
        pointer.base == BASE_CFA && ra.base == BASE_CFA &&
        (int64_t)ra.offset - pointer.offset == arch->word_bytes &&
        (arch->link_register != NO_REGISTER || rule->cfa.base == arch->frame_pointer);
    rule->record_offset = rule->has_record ? pointer.offset : 0;
}

static Rule rule_from_frame(const Arch *arch, Dwarf_Frame *frame)
{
    Rule rule = rule_new(RULE_STEP);
    const int ra_column = dwarf_frame_info(frame, NULL, NULL, &rule.interrupts);
    rule.is_never_called = rule.interrupts;
    const ColumnState ra = read_column(frame, ra_column, &rule.return_address);
    if (ra == COLUMN_UNDEFINED)
        return rule_new(RULE_ROOT);
    if (ra == COLUMN_UNCHANGED && ra_column < arch->register_count)
        rule.return_address = value_of((uint8_t)ra_column, 0);
    read_cfa(frame, &rule);
    for (uint8_t number = 0; number < arch->register_count; number++) {
        const bool is_sp = number == arch->stack_pointer;
        ValueRule value_rule;
        /* Undefined counts as unchanged: libdw's defaults for x86-64 leave rbx undefined. */
        if ((!rule.interrupts && !is_sp && (arch->preserved >> number & 1) == 0) ||
            read_column(frame, number, &value_rule) != COLUMN_HAS_RULE ||
            (is_sp && value_rule.base == BASE_CFA && !value_rule.load && value_rule.offset == 0))
            continue;
        rule_save(&rule, number, value_rule);
        if (number == arch->frame_pointer)
            note_record(arch, &rule, value_rule);
    }
    /* glibc's lazy binding on arm64 leaves what the PLT pushed out of its frame. */
    const ValueRule slot = rule.return_address;
    if (arch->link_register != NO_REGISTER && !rule.interrupts && slot.load &&
        slot.base == BASE_CFA && slot.offset == arch->word_bytes)
        rule_save(&rule, arch->stack_pointer, value_of(BASE_CFA, 2 * slot.offset));
    return rule;
}

/* After DW_CFA_restore_state, libdw reports the start of the row that was remembered. */
static AddressRange row_around(Dwarf_CFI *cfi, Dwarf_Frame *frame, uint64_t address)
{
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Addr end_from_start = 0;
    Dwarf_Frame *first;
    dwarf_frame_info(frame, &start, &end, NULL);
    if (start < address && dwarf_cfi_addrframe(cfi, start, &first) == 0) {
        dwarf_frame_info(first, NULL, &end_from_start, NULL);
        free(first);
    }
    return (AddressRange){end_from_start == end ? start : address, MAX(end, address + 1)};
}

bool cfi_rule(const Arch *arch, const FrameDescription *entry, uint64_t address, Rule *rule,
              AddressRange *row)
{
    g_autoptr(GByteArray) file = g_byte_array_new();
    (arch->word_bytes == 4 ? wrap_32 : wrap_64)(file, arch->machine, entry);
    Elf *elf = elf_memory((char *)file->data, file->len);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    Dwarf_Frame *frame;
    const bool found = dwarf_cfi_addrframe(cfi, address, &frame) == 0;
    if (found) {
        *rule = rule_from_frame(arch, frame);
        *row = row_around(cfi, frame, address);
        free(frame);
    }
    dwarf_cfi_end(cfi);
    elf_end(elf);
    return found;
}
