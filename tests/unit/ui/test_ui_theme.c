#include <glib/gstdio.h>

#include "check.h"
#include "ui/terminal/color.h"
#include "ui/terminal/theme.h"

static Theme *load_text(const char *text, GError **error)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("theme-XXXXXX.ini", &path, NULL), NULL);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    Theme *theme = theme_load(path, error);
    g_unlink(path);
    return theme;
}

static void no_builtin_hides_text_at_any_depth(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"dark", "light", "colorblind", "mono"};
    static const int depths[] = {8, 16, 256};
    for (size_t i = 0; i < G_N_ELEMENTS(names) * G_N_ELEMENTS(depths); i++) {
        g_autoptr(Theme) theme = theme_load(names[i / G_N_ELEMENTS(depths)], NULL);
        assert_non_null(theme);
        const int colors = depths[i % G_N_ELEMENTS(depths)];
        for (Role role = 0; role < ROLE_COUNT; role++) {
            for (Role backdrop = ROLE_MATCH; backdrop <= ROLE_SELECTION; backdrop++) {
                const Style style =
                    theme_style(theme, role, backdrop == ROLE_MATCH ? ROLE_TEXT : backdrop, colors);
                assert_true(style.foreground < colors && style.background < colors);
                /* The cursor is a line too, and may cover one. */
                assert_true(style.foreground != style.background || role == ROLE_LINE ||
                            style.foreground == STYLE_DEFAULT_COLOR);
            }
        }
    }
}

static void a_theme_changes_only_what_it_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(Theme) theme = load_text("\xef\xbb\xbf[Theme]\r\nBase = Light\r\n\r\n[Colours]\r\n"
                                       "Accent = #FF5F5F on Bright-Blue  BOLD ; loud\r\n",
                                       NULL);
    assert_non_null(theme);
    const Style accent = theme_style(theme, ROLE_ACCENT, ROLE_TEXT, 256);
    assert_int_equal(accent.foreground, 203);
    assert_int_equal(accent.background, 12);
    assert_int_equal(accent.attributes, STYLE_BOLD);
    assert_int_equal(theme_style(theme, ROLE_ACCENT, ROLE_TEXT, 8).foreground, 1);
    assert_int_equal(theme_style(theme, ROLE_ACCENT, ROLE_TEXT, 8).background, 4);
    assert_int_equal(theme_style(theme, ROLE_FAINT, ROLE_TEXT, 256).background, 231);
}

static void colours_are_read_as_other_programs_spell_them(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        Style style;
    } cases[] = {
        {"BrightRed", {9, -1, 0}},
        {"bright red on bright_blue", {9, 12, 0}},
        {"grey, underlined", {8, -1, STYLE_UNDERLINE}},
        {"colour208 on none #warm", {208, -1, 0}},
        {"#F80 inverse", {208, -1, STYLE_REVERSE}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("[colors]\naccent = ", cases[i].text, NULL);
        g_autoptr(Theme) theme = load_text(text, NULL);
        assert_non_null(theme);
        const Style style = theme_style(theme, ROLE_ACCENT, ROLE_TEXT, 256);
        assert_int_equal(style.foreground, cases[i].style.foreground);
        assert_int_equal(style.background, cases[i].style.background);
        assert_int_equal(style.attributes, cases[i].style.attributes);
    }
}

static void errors_name_the_line_and_the_cure(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"[colors]\n\nacent = red\n", "\\.ini:3: .*did you mean accent"},
        {"[colors]\ntext = 256\n", "\\.ini:2: '256' does not fit"},
        {"[colors]\ntext = red blue\n", "\\.ini:2: 'blue' does not fit"},
        {"[colors]\ntext = red on\n", "\\.ini:2: a colour is missing"},
        {"text = red\n", "\\.ini:1: .*under \\[colors\\]"},
        {"[theme]\nbase = pink\n", "\\.ini:2: .*dark, light"},
        {"[colors]\ntext = red\n[theme]\nbase = light\n", "\\.ini:4: .*before the colours"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(load_text(cases[i][0], &error));
        if (!g_regex_match_simple(cases[i][1], error->message, 0, 0))
            fail_msg("'%s' is not /%s/", error->message, cases[i][1]);
    }
}

static void fewer_colours_keep_the_hue(G_GNUC_UNUSED void **state)
{
    assert_int_equal(color_reduce(114, 16), 2);
    assert_int_equal(color_reduce(221, 16), 11);
    assert_int_equal(color_reduce(221, 8), 3);
    assert_int_equal(color_reduce(236, 8), 0);
    assert_int_equal(color_reduce(3, 0), STYLE_DEFAULT_COLOR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_builtin_hides_text_at_any_depth),
        cmocka_unit_test(a_theme_changes_only_what_it_names),
        cmocka_unit_test(colours_are_read_as_other_programs_spell_them),
        cmocka_unit_test(errors_name_the_line_and_the_cure),
        cmocka_unit_test(fewer_colours_keep_the_hue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
