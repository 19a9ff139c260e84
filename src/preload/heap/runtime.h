/*
 * Recognizes the blocks that the C and C++ runtimes keep for themselves, so that they are not
 * reported as leaks. valgrind instead makes the runtime free them at exit, which would change what
 * the program does.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RUNTIME_MAX_CALLERS 16

/* `callers` starts with the allocator's caller, and is filled up with zeros. */
bool runtime_owns_block(const uint64_t callers[RUNTIME_MAX_CALLERS]);
