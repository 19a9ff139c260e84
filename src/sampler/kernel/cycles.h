/* How fast a CPU counts cycles, from which their sampling period follows. */
#pragma once

#include <stdint.h>

/* From cpufreq, or else measured. 0 where the counter stands still. */
uint64_t cycles_top_hz(uint32_t cpu);
