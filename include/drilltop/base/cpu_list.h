/* Lists of CPUs as the kernel writes them, such as "0-7,16". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads the next range of the list and moves past it. */
bool cpu_list_next_range(const char **list, uint64_t *first, uint64_t *last);

/* Whether the list contains the CPU. A NULL list contains every CPU. */
bool cpu_list_has(const char *list, uint32_t cpu);

/*
 * Whether the machine was booted with `nohz_full` for this CPU, to keep interrupts away from the
 * work that runs there. It reads sysfs each time, and the answer holds until the next boot.
 */
bool cpu_is_nohz_full(uint32_t cpu);
