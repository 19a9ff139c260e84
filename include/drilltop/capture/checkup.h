/* Tries what a run needs, through the code that a run uses. It changes nothing on the machine. */
#pragma once

#include <stdint.h>

#include "drilltop/model/check.h"

/* An array of Check, for a run at that rate. As with capture_start(), call it before any thread. */
GArray *capture_check(uint32_t frequency_hz, uint32_t stack_bytes);
