/* Colours, as indices into xterm's 256-colour palette; -1 is the terminal's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "default", "red", "bright-red", "203" or "#ff5f5f", in lower case. */
bool color_parse(const char *word, int16_t *color);
/* Red, green or blue (0, 1, 2) of a colour. Not for the first 16, which differ by terminal. */
int color_component(int color, int channel);
/* The closest colour on a terminal that has only `colors`. */
int16_t color_reduce(int16_t color, int colors);
