/* Tells the user why a frame has no name and what would give it one. */
#pragma once

#include "drilltop/store/dictionary.h"

/* One line that follows the module's name, for the caller to free. */
char *advice_for_missing_name(const Frame *frame);
