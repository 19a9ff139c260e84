/* A theme gives each role on the screen its colours. Views name roles, never colours. */
#pragma once

#include "drilltop/ui/ui.h"

#define CHART_ROLES 6
#define HEAT_ROLES 4
#define FLAME_ROLES 4

typedef enum {
    ROLE_TEXT,
    ROLE_FAINT,
    ROLE_LINE,
    ROLE_TITLE,
    ROLE_ACCENT,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_DANGER,
    ROLE_KERNEL,
    ROLE_MATCH,
    /* These four are backdrops: they lie behind text that has a role of its own. */
    ROLE_BAR,
    ROLE_ROW,
    ROLE_CURSOR,
    ROLE_SELECTION,
    ROLE_CHART,
    ROLE_HEAT = ROLE_CHART + CHART_ROLES,
    ROLE_FLAME = ROLE_HEAT + HEAT_ROLES,
    ROLE_FLAME_KERNEL = ROLE_FLAME + FLAME_ROLES,
    ROLE_FLAME_PLAIN,
    ROLE_COUNT,
} Role;

enum {
    STYLE_BOLD = 1,
    STYLE_DIM = 2,
    STYLE_REVERSE = 4,
    STYLE_UNDERLINE = 8,
};

/* The terminal's own colour. All others are indices into the 256-colour palette. */
#define STYLE_DEFAULT_COLOR (-1)

typedef struct {
    int16_t foreground;
    int16_t background;
    uint8_t attributes;
} Style;

/* How `role` looks on `backdrop` (ROLE_TEXT for none) where there are `colors` colours. */
Style theme_style(const Theme *theme, Role role, Role backdrop, int colors);
/* Whether the user asked for it by name, which overrides NO_COLOR. */
bool theme_was_chosen(const Theme *theme);
