/* Every view, in every built-in theme, at 80x24 and 160x50. */
#include <math.h>

#include "check.h"
#include "stage.h"
#include "ui/terminal/color.h"

/* WCAG's least contrast for large text and for graphics. */
#define MIN_CONTRAST 3.0
/* What a dark terminal has as its own. */
#define DEFAULT_FOREGROUND 252
#define DEFAULT_BACKGROUND 233

static const struct {
    const char *keys;
    const char *shows;
    bool has_choice; /* some row, box or column has to stand out */
} views[] = {
    {"", "Kernel stacks are hidden(.|\n)*CPU busy(.|\n)*(16 CPUs|Each CPU)(.|\n)* tick ", false},
    {"n", "max|\\(1 s\\)", true},
    {"nu", "growth(.|\n)*steady", true},
    {"nuu", "in 1 cgroup", true},
    {"\r", "87.0% .* tick (.|\n)*Names are missing in lib.so", true},
    {"\r/tick", "Search: tick", true},
    {"\rE", "faults", true},
    {"x", "● +tick", true},
    {"\r\t\t", "function, then its callers", true},
    {"b", "called by(.|\n)*walk", true},
    {"f/walk\r", "87.0% matches", true},
    {"v", "\\[lines\\](.|\n)*100.0% .* app.c:7", true},
    {"vi", "\\[mixed\\]", true},
    {"vii", "\\[assembly\\]", true},
    {"viii", "\\[graph\\]", true},
    {"vI", "a bar", true},
    {"L", "recursion 2 +walk", true},
    {"M", "\\[heap\\] +steady 7 +grow", true},
    {"Mi", "\\[pages\\](.|\n)*10000000", true},
    {"Mii", "\\[lines\\](.|\n)*10000000", true},
    {"Miii", "\\[latency\\](.|\n)*unknown", true},
    {"Miiii", "\\+4096 rising", true},
    {"Miiiii", "Pages seen since the start", true},
    {"Miiiiii", "The heaviest stretches", true},
    {"M\t", "Allocated +800 KiB +100.0% hoard", true},
    {"P", "7 +100.0% +8.00 MiB", true},
    {"C", "CPU 1: avg 100%", true},
    {"ejjjjjjjjjj\r\r", "calls: 200, exact(.|\n)*200 .* counted", true},
    {"nnd", "new real +step", true},
    {"nnd\t", "\\+91.9% .* real +cpu.busy", true},
    {"nndf", "↑", true},
    {"c", "\\[x\\] CPU busy", true},
    {"e", "automatic(.|\n)*faults.major", true},
    {"w", "Write all history to: 20231114", true},
    {"m", "Kernel stacks are hidden(.|\n)*db-3, Linux", false},
    {"o", "No command runs", false},
    {"?", "Enter +drill down", false},
};

static double luminance(int color)
{
    static const double weights[] = {0.2126, 0.7152, 0.0722};
    double sum = 0;
    for (int channel = 0; channel < 3; channel++)
        sum +=
            weights[channel] * pow((color_component(color, channel) / 255.0 + 0.055) / 1.055, 2.4);
    return sum;
}

static double contrast(Style style)
{
    const double ink = luminance(style.foreground < 0 ? DEFAULT_FOREGROUND : style.foreground);
    const double paper = luminance(style.background < 0 ? DEFAULT_BACKGROUND : style.background);
    return (fmax(ink, paper) + 0.05) / (fmin(ink, paper) + 0.05);
}

static bool has_own_background(Style style, Style text)
{
    return style.background != text.background || (style.attributes & STYLE_REVERSE) != 0;
}

static void check_looks(Stage *stage, const Theme *theme, const char *name, size_t view)
{
    const Canvas *canvas = &stage->app.canvas;
    const Style text = theme_style(theme, ROLE_TEXT, ROLE_TEXT, 256);
    bool seen[ROLE_COUNT][ROLE_COUNT] = {0};
    bool choice_shows = false;
    for (const ScreenCell *cell = canvas_row(canvas, 0); cell < canvas_row(canvas, canvas->height);
         cell++) {
        if (seen[cell->role][cell->backdrop])
            continue;
        const Style style = theme_style(theme, cell->role, cell->backdrop, 256);
        choice_shows |= cell->backdrop >= ROLE_ROW && has_own_background(style, text);
        /* Rules and the dots of idle CPUs are meant to recede. */
        if (cell->glyph == ' ' || cell->role == ROLE_LINE)
            continue;
        seen[cell->role][cell->backdrop] = true;
        if (contrast(style) < MIN_CONTRAST)
            fail_msg("%s, after \"%s\": colour %d on %d has a contrast of %.1f", name,
                     views[view].keys, style.foreground, style.background, contrast(style));
    }
    assert_int_equal(choice_shows, views[view].has_choice);
}

static void every_view_is_legible(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"dark", "light", "colorblind", "mono"};
    g_autoptr(GPtrArray) themes = g_ptr_array_new_with_free_func((GDestroyNotify)theme_free);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_ptr_array_add(themes, theme_load(names[i], NULL));
    for (size_t view = 0; view < G_N_ELEMENTS(views); view++) {
        for (int big = 0; big < 2; big++) {
            g_autoptr(Stage) stage = stage_with_everything(big ? 160 : 80, big ? 50 : 24);
            stage_type(stage, views[view].keys);
            assert_shows(stage, views[view].shows);
            assert_shows(stage, "\\A.*REPLAY(.*\n)+.*(q quit|Esc cancels) *\n\\z");
            for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
                check_looks(stage, themes->pdata[i], names[i], view);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_is_legible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
