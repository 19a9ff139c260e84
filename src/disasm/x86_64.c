/*
 * Decodes x86-64's lengths and branches, and recognises its jump tables. An instruction's length
 * follows from its opcode's form, whatever the opcode means.
 */
#include "machine.h"

#define MAX_INSTRUCTION_BYTES 15
#define NO_REGISTER 16
#define RIP 17

/*
 * What follows each opcode:  . nothing   m ModRM   b, w, d, e  8, 16, 32, 24 bits
 *   z 16 or 32 bits   v 16, 32 or 64 bits   o an address   B, W, D, Z ModRM and then b, w, d, z
 *   t ModRM and, for TEST, a value.   p is a prefix, r is REX, and x is invalid or an escape.
 */
static const char ONE_BYTE_FORMS[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "rrrrrrrrrrrrrrrr"
                                     "................"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "oooo....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZe.w..bx."
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "p.pp..tt......mm";
static const char TWO_BYTE_FORMS[] = "mmmmx.....x.xm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "bbbbxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

typedef struct {
    bool short_operand, short_address, repeat, vector;
    uint8_t rex;
    uint8_t map; /* 0 for one-byte opcodes, 1 for 0F, 2 for 0F 38, 3 for 0F 3A */
    uint8_t opcode;
    /* From ModRM and SIB. Unless it is `in_memory`, the second operand is the register `base`. */
    bool in_memory;
    uint8_t reg, base, scale;
    uint64_t displacement, value;
} X86Fields;

static uint8_t read_prefixes(Cursor *bytes, X86Fields *fields)
{
    for (;;) {
        const uint8_t byte = cursor_u8(bytes);
        const char form = ONE_BYTE_FORMS[byte];
        if (form != 'p' && form != 'r')
            return byte;
        fields->rex = form == 'r' ? byte : 0;
        fields->short_operand |= byte == 0x66;
        fields->short_address |= byte == 0x67;
        fields->repeat |= byte == 0xf2 || byte == 0xf3;
    }
}

/* Returns the opcode's form. */
static char read_opcode(Cursor *bytes, X86Fields *fields)
{
    const uint8_t first = read_prefixes(bytes, fields);
    const uint8_t second = cursor_left(bytes) > 0 ? *bytes->at : 0;
    if (first == 0x0f) {
        fields->map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
        cursor_take(bytes, fields->map > 1);
    } else if (first == 0xc4 || first == 0xc5 || first == 0x62 ||
               (first == 0x8f && (second & 0x1f) >= 8)) {
        /* VEX in three bytes and in two, EVEX, and XOP. */
        fields->vector = true;
        fields->map = first == 0xc5 ? 1 : second & (first == 0x62 ? 7 : 0x1f);
        cursor_take(bytes, first == 0xc5 ? 1 : first == 0x62 ? 3 : 2);
    } else {
        fields->opcode = first;
        return ONE_BYTE_FORMS[first];
    }
    fields->opcode = cursor_u8(bytes);
    if (fields->map != 1)
        return (char)(fields->map == 3 || fields->map == 8 ? 'B' : fields->map == 10 ? 'D' : 'm');
    /* EXTRQ and INSERTQ share their opcode with VMREAD. */
    if (fields->opcode == 0x78 && !fields->vector && (fields->short_operand || fields->repeat))
        return 'W';
    return TWO_BYTE_FORMS[fields->opcode];
}

static uint64_t read_signed(Cursor *bytes, uint32_t size_bytes)
{
    return size_bytes > 0 ? sign_extend(cursor_uint(bytes, size_bytes), size_bytes * 8) : 0;
}

static void read_modrm(Cursor *bytes, X86Fields *fields)
{
    const uint8_t modrm = cursor_u8(bytes);
    const uint8_t mode = modrm >> 6;
    fields->reg = (uint8_t)((modrm >> 3 & 7) | (fields->rex & 4) << 1);
    fields->in_memory = mode != 3;
    const bool has_sib = fields->in_memory && (modrm & 7) == 4;
    const uint8_t last = has_sib ? cursor_u8(bytes) : modrm;
    fields->scale = (uint8_t)(has_sib ? 1 << (last >> 6) : 0);
    fields->base = (uint8_t)((last & 7) | (fields->rex & 1) << 3);
    const bool baseless = mode == 0 && (last & 7) == 5;
    if (baseless)
        fields->base = has_sib ? NO_REGISTER : RIP;
    fields->displacement = read_signed(bytes, mode == 2 || baseless ? 4 : mode == 1);
}

static uint32_t value_bytes(char form, const X86Fields *fields)
{
    const bool wide = (fields->rex & 8) != 0;
    const uint32_t operand_bytes = fields->short_operand && !wide ? 2 : 4;
    switch (g_ascii_tolower(form)) {
    case 'b':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
        return operand_bytes;
    case 'v':
        return wide ? 8 : operand_bytes;
    case 'o':
        return fields->short_address ? 4 : 8;
    case 't':
        return (fields->reg & 7) > 1 ? 0 : fields->opcode == 0xf6 ? 1 : operand_bytes;
    default:
        return 0;
    }
}

static bool read_fields(Cursor *bytes, X86Fields *fields)
{
    *fields = (X86Fields){0};
    const char form = read_opcode(bytes, fields);
    if (form == 'm' || form == 't' || g_ascii_isupper(form))
        read_modrm(bytes, fields);
    fields->value = read_signed(bytes, value_bytes(form, fields));
    return form != 'x' && !bytes->failed;
}

/* Opcodes of the 0F map are 0x100 and up, and vector instructions match none that matters here. */
static uint32_t code_of(const X86Fields *fields)
{
    return fields->vector ? UINT32_MAX : (uint32_t)fields->map << 8 | fields->opcode;
}

static Flow flow_of(const X86Fields *fields)
{
    switch (code_of(fields)) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return FLOW_BRANCH;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xff:
        return (fields->reg & 6) == 2 ? FLOW_CALL : (fields->reg & 6) == 4 ? FLOW_JUMP : FLOW_NEXT;
    case 0xc2:
    case 0xc3:
    case 0xca:
    case 0xcb:
    case 0xcf:
        return FLOW_RETURN;
    case 0xcc:
    case 0xf4:
    case 0x10b:
    case 0x1b9:
        return FLOW_STOP;
    case 0x90:
    case 0x11f:
        return fields->repeat || (fields->rex & 1) != 0 ? FLOW_NEXT : FLOW_PADDING;
    default:
        return FLOW_NEXT;
    }
}

static void decode(const uint8_t *bytes, size_t size_bytes, Instruction *instruction)
{
    Cursor cursor = cursor_over(bytes, MIN(size_bytes, MAX_INSTRUCTION_BYTES));
    X86Fields fields;
    instruction->size_bytes = 1;
    if (!read_fields(&cursor, &fields))
        return;
    instruction->size_bytes = (uint8_t)(cursor.at - bytes);
    instruction->flow = flow_of(&fields);
    if (instruction->flow >= FLOW_CALL && instruction->flow <= FLOW_JUMP && fields.opcode != 0xff)
        instruction->target = instruction->address + instruction->size_bytes + fields.value;
}

static X86Fields fields_at(const Backtrack *backtrack)
{
    Cursor bytes = backtrack_bytes(backtrack);
    X86Fields fields;
    read_fields(&bytes, &fields);
    return fields;
}

/* What the last `lea reg, [rip + x]` put there, or 0. */
static uint64_t address_in(Backtrack backtrack, uint8_t reg)
{
    for (uint32_t i = 0; i < BACKTRACK_FAR && backtrack_back(&backtrack); i++) {
        const X86Fields fields = fields_at(&backtrack);
        const Instruction *instruction = backtrack_instruction(&backtrack);
        if (code_of(&fields) == 0x8d && fields.reg == reg && fields.base == RIP)
            return instruction->address + instruction->size_bytes + fields.displacement;
    }
    return 0;
}

/* From `cmp x, LAST` and then JA or JBE. */
static uint32_t count_cases(Backtrack backtrack)
{
    bool checked = false;
    for (uint32_t i = 0; i < BACKTRACK_NEAR && backtrack_back(&backtrack); i++) {
        const X86Fields fields = fields_at(&backtrack);
        const uint32_t code = code_of(&fields);
        if (backtrack_instruction(&backtrack)->flow == FLOW_BRANCH) {
            if (checked || (code & 0xe) != 6)
                return 0;
            checked = true;
        } else if (checked && (code == 0x3c || code == 0x3d ||
                               (code >= 0x80 && code <= 0x83 && (fields.reg & 7) == 7))) {
            const bool one_byte = code == 0x3c || code == 0x80;
            return (uint32_t)(one_byte ? fields.value & 0xff : fields.value) + 1;
        }
    }
    return 0;
}

/* An operand such as [table + index * 8]. */
static bool find_pointers(Backtrack backtrack, const X86Fields *fields, JumpTable *table)
{
    const uint64_t base = fields->base < NO_REGISTER ? address_in(backtrack, fields->base) : 0;
    table->address = base + fields->displacement;
    table->entry_bytes = 8;
    return fields->scale == 8 && (base != 0 || fields->base == NO_REGISTER);
}

static bool find_table(Backtrack backtrack, JumpTable *table)
{
    *table = (JumpTable){.count = count_cases(backtrack)};
    const X86Fields jump = fields_at(&backtrack);
    if (jump.in_memory)
        return find_pointers(backtrack, &jump, table);
    for (uint32_t i = 0; i < BACKTRACK_NEAR && backtrack_back(&backtrack); i++) {
        const X86Fields fields = fields_at(&backtrack);
        if (code_of(&fields) == 0x8b && fields.reg == jump.base)
            return find_pointers(backtrack, &fields, table);
        /* Position-independent code adds the table's own address to an entry. */
        if (code_of(&fields) == 0x01 && !fields.in_memory && fields.base == jump.base) {
            table->address = table->base = address_in(backtrack, fields.reg);
            table->entry_bytes = 4;
            table->is_signed = true;
            return table->address != 0;
        }
    }
    return false;
}

const InstructionSet x86_64_machine = {decode, find_table};
