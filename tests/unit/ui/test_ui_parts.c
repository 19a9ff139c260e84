#include <math.h>

#include "check.h"
#include "ui/state/output.h"
#include "ui/terminal/keymap.h"
#include "ui/widgets/plot.h"

static void output_loses_its_escapes_however_it_is_split(G_GNUC_UNUSED void **state)
{
    static const char bytes[] = "\033[1;31mred\033[0m \033]0;title\aplain\r\n"
                                "10%\r50%\r\033[Kdone\r\n"
                                "\033]8;;file:x\033\\link\033]8;;\033\\\033(B\té\bx\a\n"
                                "\033]never closed\nlast";
    static const char *const lines[] = {"red plain", "done", "link    x", "", "last"};
    for (size_t split = 0; split < sizeof bytes; split++) {
        g_autoptr(CommandOutput) output = output_new();
        output_add(output, bytes, split);
        output_add(output, bytes + split, sizeof bytes - 1 - split);
        assert_int_equal(output_end(output), G_N_ELEMENTS(lines));
        for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
            assert_string_equal(output_line(output, i), lines[i]);
    }
}

static void output_is_bounded(G_GNUC_UNUSED void **state)
{
    g_autoptr(CommandOutput) output = output_new();
    g_autofree char *endless = g_strnfill(OUTPUT_MAX_LINE_BYTES, 'x');
    for (int i = 0; i < OUTPUT_MAX_LINES + 10; i++)
        output_add(output, endless, OUTPUT_MAX_LINE_BYTES);
    assert_int_equal(output_first(output), 10);
    assert_int_equal(output_end(output), OUTPUT_MAX_LINES + 10);
    assert_string_equal(output_line(output, 10), endless);
}

static void no_key_has_two_meanings(G_GNUC_UNUSED void **state)
{
    const Binding *binding = NULL;
    size_t count = 0;
    for (; (binding = keymap_binding(count)) != NULL; count++)
        for (size_t i = 0; i < BINDING_MAX_KEYS && binding->keys[i] != 0; i++)
            assert_int_equal(keymap_request(binding->keys[i]), binding->request);
    assert_int_equal(count, REQUEST_QUIT);
    g_autofree char *described = ui_describe_keys();
    assert_non_null(strstr(described, "\nEnter\tdrill down\n"));
}

static void half_a_wide_character_is_never_left(G_GNUC_UNUSED void **state)
{
    g_auto(Canvas) canvas = {0};
    canvas_reset(&canvas, 6, 1);
    canvas_text(&canvas, &(Rect){0, 0, 6, 1}, ROLE_TEXT, "日本語語");
    const ScreenCell *row = canvas_row(&canvas, 0);
    assert_int_equal(row[4].glyph, U'…');
    canvas_put(&canvas, 1, 0, ROLE_TEXT, 'a');
    canvas_put(&canvas, 2, 0, ROLE_TEXT, 'b');
    assert_int_equal(row[0].glyph, ' ');
    assert_int_equal(row[3].glyph, ' ');
}

static void a_scale_holds_its_values(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 5000; i++) {
        const double size = pow(10, g_rand_double_range(random, -3, 12));
        const double values[] = {g_rand_double_range(random, -0.2, 1) * size, NAN,
                                 g_rand_double(random) * size};
        const Metric metric = {.unit = (Unit)g_rand_int_range(random, 0, UNIT_AMPERES + 1)};
        const PlotScale scale = plot_scale(values, G_N_ELEMENTS(values), &metric, 0);
        assert_true(scale.low < scale.high);
        assert_true(scale.low <= fmin(values[0], values[2]));
        assert_true(scale.high >= fmax(values[0], values[2]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_loses_its_escapes_however_it_is_split),
        cmocka_unit_test(output_is_bounded),
        cmocka_unit_test(no_key_has_two_meanings),
        cmocka_unit_test(half_a_wide_character_is_never_left),
        cmocka_unit_test(a_scale_holds_its_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
