/* Instructions as text, through Capstone. One thread at a time uses a disassembler. */
#pragma once

#include "drilltop/disasm/instructions.h"

typedef struct Disassembler Disassembler;

/* Loads Capstone, whose tables would cost every start milliseconds and megabytes if linked. */
Disassembler *disassembler_new(void);
void disassembler_free(Disassembler *disassembler);

/* Why no instruction can be spelled, with the cure; or NULL. */
const char *disassembler_failure(const Disassembler *disassembler);
/* For the caller to free. x86 is in Intel's syntax. One that Capstone lacks is given as bytes. */
char *disassembler_format(Disassembler *disassembler, const Code *code,
                          const Instruction *instruction);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disassembler, disassembler_free)
