/* Instructions as text, through Capstone. One thread at a time uses a speller. */
#pragma once

#include "drilltop/disasm/instructions.h"

typedef struct Speller Speller;

/* Loads Capstone, whose tables would cost every start milliseconds and megabytes if linked. */
Speller *speller_new(void);
void speller_free(Speller *speller);

/* Why no instruction can be spelled, with the cure; or NULL. */
const char *speller_failure(const Speller *speller);
/* For the caller to free. x86 is in Intel's syntax. One that Capstone lacks is given as bytes. */
char *speller_spell(Speller *speller, const Code *code, const Instruction *instruction);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Speller, speller_free)
