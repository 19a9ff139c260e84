/* How the wrappers of longjmp and catch (jumps.c) notify the hooks. */
#pragma once

#include <stdint.h>

void hooks_note_jump(void);
/* The stack pointer is that of the function which catches. */
void hooks_note_catch(uintptr_t stack_pointer);

/* Looks up the real functions that jumps.c wraps. */
void jumps_set_up(void);
