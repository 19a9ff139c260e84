#include "color.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum {
    BRIGHT = 8,
    CUBE_FIRST = 16,
    GREY_FIRST = 232,
    PALETTE_SIZE = 256,
};

int color_component(int color, int channel)
{
    static const int strides[] = {36, 6, 1};
    if (color >= GREY_FIRST)
        return 8 + 10 * (color - GREY_FIRST);
    const int level = (color - CUBE_FIRST) / strides[channel] % 6;
    return level == 0 ? 0 : 55 + 40 * level;
}

static int16_t nearest(uint32_t rgb)
{
    int best = CUBE_FIRST;
    int best_distance = G_MAXINT;
    for (int color = CUBE_FIRST; color < PALETTE_SIZE; color++) {
        int distance = 0;
        for (int channel = 0; channel < 3; channel++) {
            const int apart =
                color_component(color, channel) - (int)(rgb >> (16 - 8 * channel) & 0xff);
            distance += apart * apart;
        }
        if (distance < best_distance) {
            best = color;
            best_distance = distance;
        }
    }
    return (int16_t)best;
}

bool color_parse(const char *word, int16_t *color)
{
    static const char *const names[] = {"black", "red",     "green", "yellow",
                                        "blue",  "magenta", "cyan",  "white"};
    const bool bright = g_str_has_prefix(word, "bright-");
    for (int i = 0; i < BRIGHT; i++) {
        if (strcmp(bright ? word + strlen("bright-") : word, names[i]) == 0) {
            *color = (int16_t)(bright ? i + BRIGHT : i);
            return true;
        }
    }
    guint64 number = 0;
    if (strcmp(word, "default") == 0)
        *color = -1;
    else if (g_ascii_string_to_unsigned(word, 10, 0, PALETTE_SIZE - 1, &number, NULL))
        *color = (int16_t)number;
    else if (word[0] == '#' && strlen(word) == 7 &&
             g_ascii_string_to_unsigned(word + 1, 16, 0, 0xffffff, &number, NULL))
        *color = nearest((uint32_t)number);
    else if (word[0] == '#' && strlen(word) == 4 &&
             g_ascii_string_to_unsigned(word + 1, 16, 0, 0xfff, &number, NULL))
        *color =
            nearest((uint32_t)(number >> 8 << 16 | (number & 0xf0) << 4 | (number & 0xf)) * 0x11);
    else
        return false;
    return true;
}

/* Chooses by hue: by RGB distance, every pastel would turn grey. */
static int basic_color(int color)
{
    const int rgb[] = {color_component(color, 0), color_component(color, 1),
                       color_component(color, 2)};
    const int high = MAX(rgb[0], MAX(rgb[1], rgb[2]));
    const int low = MIN(rgb[0], MIN(rgb[1], rgb[2]));
    if (high == low)
        return high < 100 ? 0 : high < 230 ? 7 : 15;
    int basic = high > 230 ? BRIGHT : 0;
    for (int channel = 0; channel < 3; channel++)
        if (2 * rgb[channel] > high + low)
            basic |= 1 << channel;
    return basic;
}

int16_t color_reduce(int16_t color, int colors)
{
    if (color < colors)
        return color;
    if (colors < BRIGHT)
        return -1;
    const int basic = color < CUBE_FIRST ? color : basic_color(color);
    return (int16_t)(colors < CUBE_FIRST ? basic % BRIGHT : basic);
}
