/* Colours, as indices into xterm's 256-colour palette; -1 is the terminal's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "default", "red", "bright-red", "203" or "#ff5f5f", in lower case. */
bool color_parse(const char *word, int16_t *color);
/* The likest colour on a terminal that has only `colors`. */
int16_t color_reduce(int16_t color, int colors);
