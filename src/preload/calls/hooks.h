/* What the stand-ins for longjmp and catch tell the hooks. */
#pragma once

#include <stdint.h>

void hooks_note_jump(void);
/* The stack pointer is that of the function which catches. */
void hooks_note_catch(uintptr_t stack_pointer);

/* Finds the real functions that jumps.c stands in for. */
void jumps_set_up(void);
