#include "check.h"
#include "cli/options/values.h"

static bool is_amount(const Option *option)
{
    return option->type == &value_duration || option->type == &value_size ||
           option->type == &value_age || option->type == &value_frequency ||
           option->type == &value_number;
}

static uint64_t amount_of(const Options *options, const Option *option)
{
    return G_STRUCT_MEMBER(uint64_t, options, option->offset);
}

static void help_states_each_default_and_no_other(G_GNUC_UNUSED void **state)
{
    const Options defaults = options_defaults();
    const Option *option;
    uint32_t stated = 0;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++) {
        if (!is_amount(option))
            continue;
        const uint64_t used = amount_of(&defaults, option);
        const char *bracket = strrchr(option->help, '(');
        if (bracket == NULL || !g_ascii_isdigit(bracket[1])) {
            if (used != 0 && used != OPTION_UNSET)
                fail_msg("--%s does not state its default", option->name);
            continue;
        }
        g_autofree char *text = g_strndup(bracket + 1, strcspn(bracket + 1, ")"));
        Options parsed = {0};
        assert_true(options_set(&parsed, option, text, NULL));
        if (amount_of(&parsed, option) != used)
            fail_msg("the default of --%s is not %s", option->name, text);
        stated++;
    }
    assert_true(stated >= 4);
}

static void lists_are_read_as_people_write_them(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a.b, c.*", "a.b|c.*"},
        {"a.b c.*,", "a.b|c.*"},
        {"a.b\", \"c.*", "a.b|c.*"}, /* what is left of "a.b", "c.*" in a config file */
        {"[ 'a.b', \"c.*\" ]", "a.b|c.*"},
        {"[ab].x,y.[01]", "[ab].x|y.[01]"},
        {"cpu/event=1, umask=2/u r3c", "cpu/event=1, umask=2/u|r3c"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) items = NULL;
        assert_true(value_list.parse(NULL, cases[i][0], &items, NULL));
        g_autofree char *joined = g_strjoinv("|", items);
        assert_string_equal(joined, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_states_each_default_and_no_other),
        cmocka_unit_test(lists_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
