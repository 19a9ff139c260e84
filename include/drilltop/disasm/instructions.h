/*
 * The disasm module reads one function's machine code, for x86-64 and arm64 on any host. This
 * header finds where instructions begin and where they lead, graph.h builds basic blocks and loops
 * from that, and only spelling.h turns instructions into text.
 *
 * Only that last step uses Capstone. So a recorder never loads it, and an instruction that Capstone
 * does not know cannot shift the ones after it.
 */
#pragma once

#include "drilltop/model/code.h"

typedef enum {
    FLOW_NEXT,
    FLOW_PADDING, /* does nothing, and aligns what follows */
    FLOW_CALL,
    FLOW_BRANCH, /* to its target, or on to the next */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_STOP, /* a trap, or a call that never returns */
} Flow;

typedef struct {
    uint64_t address;
    uint64_t target; /* 0 where it has none or computes it */
    uint8_t size_bytes;
    Flow flow;
} Instruction;

#define NO_INDEX UINT32_MAX

bool instructions_supported(uint16_t machine);
/* A GArray of Instruction that covers every byte. The machine must be supported. */
GArray *instructions_decode(const Code *code);
/* The index of the one that holds the address, or NO_INDEX. */
uint32_t instructions_find(const GArray *instructions, uint64_t address);

/* Reads up to `size_bytes` at an address of the code's binary, and returns how many there were. */
typedef size_t (*ReadMemory)(uint64_t address, void *bytes, size_t size_bytes, void *user);

/* Fills the code's switches and cases from the jump tables that compilers are known to make. */
void instructions_read_switches(Code *code, const GArray *instructions, ReadMemory read,
                                void *user);
