#include "theme.h"

#include <string.h>

#include "color.h"
#include "drilltop/base/error.h"
#include "drilltop/base/ini.h"
#include "drilltop/base/suggest.h"
#include "src/ui/builtin_themes.h"

struct Theme {
    Style full[ROLE_COUNT];
    Style basic[ROLE_COUNT]; /* for terminals of 8 or 16 colours */
    bool chosen;
};

typedef struct {
    Theme *theme;
    bool has_basic[ROLE_COUNT];
    bool has_styles;
} ThemeParser;

static const struct {
    const char *name;
    const char *text;
} builtins[] = {BUILTIN_THEMES};

static const char *const role_names[ROLE_COUNT + 1] = {
    "text",   "faint",  "line",   "title",  "accent",       "good",        "warning", "danger",
    "kernel", "match",  "bar",    "row",    "cursor",       "selection",   "chart1",  "chart2",
    "chart3", "chart4", "chart5", "chart6", "heat1",        "heat2",       "heat3",   "heat4",
    "flame1", "flame2", "flame3", "flame4", "flame-kernel", "flame-plain",
};

static const char *builtin_text(const char *name)
{
    static const char *const aliases[][2] = {
        {"monochrome", "mono"},
        {"colourblind", "colorblind"},
        {"color-blind", "colorblind"},
        {"colour-blind", "colorblind"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_ascii_strcasecmp(name, aliases[i][0]) == 0)
            name = aliases[i][1];
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (g_ascii_strcasecmp(name, builtins[i].name) == 0)
            return builtins[i].text;
    return NULL;
}

const char *theme_builtin_name(uint32_t index)
{
    return index < G_N_ELEMENTS(builtins) ? builtins[index].name : NULL;
}

static char *builtin_names(void)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", builtins[i].name);
    return g_string_free(names, FALSE);
}

static uint8_t attribute_named(const char *word)
{
    static const char *const names[] = {"bold", "dim", "reverse", "underline"};
    static const char *const synonyms[] = {"bold", "faint", "inverse", "underlined"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(word, names[i]) == 0 || strcmp(word, synonyms[i]) == 0)
            return (uint8_t)(1U << i);
    return 0;
}

/* Lower case, with the spellings of git and tmux turned into ours. */
static char *respell(const char *style)
{
    static const char *const rules[][2] = {
        {"bright-", "bright"},    {"bright ", "bright"},
        {"bright_", "bright"},    {"bright", "bright-"},
        {"grey", "bright-black"}, {"gray", "bright-black"},
        {"colour", ""},           {"color", ""},
        {"none", "default"},
    };
    GString *text = g_string_ascii_down(g_string_new(style));
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        g_string_replace(text, rules[i][0], rules[i][1], 0);
    return g_string_free(text, false);
}

static bool parse_style(const char *value, Style *style, GError **error)
{
    *style = (Style){STYLE_DEFAULT_COLOR, STYLE_DEFAULT_COLOR, 0};
    g_autofree char *lower = respell(value);
    g_auto(GStrv) words = g_strsplit_set(lower, " \t,", -1);
    int16_t *next_color = &style->foreground;
    for (char **word = words; *word != NULL; word++) {
        if (**word == '\0')
            continue;
        if (strcmp(*word, "on") == 0)
            next_color = &style->background;
        else if (attribute_named(*word) != 0)
            style->attributes |= attribute_named(*word);
        else if (next_color != NULL && color_parse(*word, next_color))
            next_color = NULL;
        else
            return error_set(error, ERROR_USAGE,
                             "'%s' does not fit here; write COLOUR [on COLOUR] [bold] [dim] "
                             "[reverse] [underline], where COLOUR is a name, 0 to 255 or #rrggbb",
                             *word);
    }
    if (*lower == '\0' || next_color == &style->background)
        return error_set(error, ERROR_USAGE, "a colour is missing, as in 'white on blue'");
    return true;
}

static bool read_entry(const char *section, const char *key, const char *value, void *user,
                       GError **error);

static bool read_builtin(Theme *theme, const char *name, GError **error)
{
    if (builtin_text(name) == NULL) {
        g_autofree char *names = builtin_names();
        return error_set(error, ERROR_USAGE, "'%s' is not a built-in theme: those are %s", name,
                         names);
    }
    return ini_read_text(name, builtin_text(name), read_entry, &(ThemeParser){.theme = theme},
                         error);
}

static bool read_style(ThemeParser *parser, bool basic, const char *key, const char *value,
                       GError **error)
{
    size_t role = 0;
    while (role < ROLE_COUNT && strcmp(key, role_names[role]) != 0)
        role++;
    if (role == ROLE_COUNT) {
        g_autofree char *hint = suggest_names(key, role_names);
        return error_set(error, ERROR_USAGE, "unknown part of the screen '%s'%s", key, hint);
    }
    Style style;
    if (!parse_style(value, &style, error))
        return false;
    parser->has_styles = true;
    parser->has_basic[role] |= basic;
    if (!basic)
        parser->theme->full[role] = style;
    if (basic || !parser->has_basic[role])
        parser->theme->basic[role] = style;
    return true;
}

static bool read_entry(const char *section, const char *key, const char *value, void *user,
                       GError **error)
{
    static const char *const full[] = {"colors", "colours", NULL};
    static const char *const basic[] = {"16-colors", "16-colours", NULL};
    ThemeParser *parser = user;
    if (g_strv_contains(full, section) || g_strv_contains(basic, section))
        return read_style(parser, g_strv_contains(basic, section), key, value, error);
    if (strcmp(section, "theme") != 0 || strcmp(key, "base") != 0)
        return error_set(error, ERROR_USAGE,
                         "'%s' does not belong here: a theme has 'base' under [theme], and styles "
                         "under [colors] and [16-colors]",
                         key);
    if (parser->has_styles)
        return error_set(error, ERROR_USAGE, "'base' has to come before the colours");
    return read_builtin(parser->theme, value, error);
}

static bool read_named(Theme *theme, const char *name, GError **error)
{
    ThemeParser parser = {.theme = theme};
    if (strchr(name, '/') != NULL)
        return ini_read_file(name, read_entry, &parser, error);

    g_autofree char *folder = g_build_filename(g_get_user_config_dir(), "drilltop", "themes", NULL);
    g_autofree char *own =
        g_strconcat(folder, "/", name, g_str_has_suffix(name, ".ini") ? "" : ".ini", NULL);
    if (g_file_test(own, G_FILE_TEST_EXISTS))
        return ini_read_file(own, read_entry, &parser, error);
    if (builtin_text(name) != NULL)
        return read_builtin(theme, name, error);
    if (g_file_test(name, G_FILE_TEST_EXISTS))
        return ini_read_file(name, read_entry, &parser, error);
    g_autofree char *names = builtin_names();
    return error_set(error, ERROR_USAGE, "no theme '%s': choose %s, a file, or a theme in %s", name,
                     names, folder);
}

Theme *theme_load(const char *name, GError **error)
{
    g_autoptr(Theme) theme = g_new0(Theme, 1);
    theme->chosen = name != NULL;
    if (!read_builtin(theme, "dark", error) || (name != NULL && !read_named(theme, name, error)))
        return NULL;
    return g_steal_pointer(&theme);
}

void theme_free(Theme *theme)
{
    g_free(theme);
}

bool theme_was_chosen(const Theme *theme)
{
    return theme->chosen;
}

static int16_t first_color(int16_t wanted, int16_t otherwise)
{
    if (wanted == STYLE_DEFAULT_COLOR)
        return otherwise;
    return wanted;
}

Style theme_style(const Theme *theme, Role role, Role backdrop, int colors)
{
    const Style *styles = colors >= 256 ? theme->full : theme->basic;
    Style style = styles[role];
    if (backdrop != ROLE_TEXT) {
        const Style behind = styles[backdrop];
        /* With few colours, a role's own is too likely to vanish against the backdrop. */
        const bool overrides = colors < 256 || style.background != STYLE_DEFAULT_COLOR;
        const bool plain = role == ROLE_TEXT || (role == ROLE_FAINT && backdrop != ROLE_BAR);
        if (overrides || plain || style.foreground == STYLE_DEFAULT_COLOR)
            style.foreground = behind.foreground;
        style.background = behind.background;
        style.attributes = (uint8_t)((style.attributes & ~STYLE_DIM) | behind.attributes);
    }
    const Style text = styles[ROLE_TEXT];
    style.foreground = color_reduce(first_color(style.foreground, text.foreground), colors);
    style.background = color_reduce(first_color(style.background, text.background), colors);
    return style;
}
