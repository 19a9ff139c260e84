/* For `drilltop doctor`: tries what a run needs, with a run's own code, and changes nothing. */
#pragma once

#include <stdint.h>

#include "drilltop/model/check.h"

/* An array of Check, for a run at that rate. As with capture_start(), call it before any thread. */
GArray *capture_check(uint32_t frequency_hz, uint32_t stack_bytes);
