/* Parses the command line. It uses getopt_long rather than GOption, which accepts neither -F999 nor
 * arguments that are not UTF-8. */
#include <getopt.h>

#include "drilltop/base/suggest.h"
#include "options.h"

#define OPERAND 1
/* getopt_long returns this plus the row's index for a long option. */
#define FIRST_ROW 256

static void describe_options(uint32_t groups, GString *letters, GArray *names)
{
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++) {
        if ((option->group & groups) == 0)
            continue;
        const bool flag = option->value_name == NULL;
        /* --debuginfod=no overrides the config file. */
        const struct option name = {option->name, flag ? optional_argument : required_argument,
                                    NULL, FIRST_ROW + (int)i};
        g_array_append_val(names, name);
        if (option->letter != 0)
            g_string_append_printf(letters, "%c%s", option->letter, flag ? "" : ":");
    }
}

static uint32_t row_of(int code, uint32_t groups)
{
    if (code >= FIRST_ROW)
        return (uint32_t)(code - FIRST_ROW);
    uint32_t row = 0;
    while (option_at(row)->letter != code || (option_at(row)->group & groups) == 0)
        row++;
    return row;
}

static bool refuse_unknown(const char *argument, const GArray *names, GError **error)
{
    if (optopt != 0)
        return error_set(error, ERROR_USAGE,
                         "unknown option -%c; see --help. A command to run goes after --", optopt);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name =
            g_strconcat("--", g_array_index(names, struct option, i).name, NULL);
        g_strv_builder_add(builder, name);
    }
    g_auto(GStrv) known = g_strv_builder_end(builder);
    g_autofree char *typed = g_strndup(argument, strcspn(argument, "="));
    g_autofree char *hint = suggest_names(typed, (const char *const *)known);
    return error_set(error, ERROR_USAGE, "unknown option %s%s", typed,
                     hint[0] != '\0' ? hint : "; see --help");
}

static bool take_option(Options *options, uint32_t row, GError **error)
{
    const Option *option = option_at(row);
    if (option->once && options->given[row])
        return error_set(error, ERROR_USAGE,
                         "--%s is given twice, but takes only one %s; see --help", option->name,
                         option->value_name);
    options->given[row] = true;
    if (options_set(options, option, optarg != NULL ? optarg : "yes", error))
        return true;
    g_prefix_error(error, "--%s: ", option->name);
    return false;
}

bool arguments_parse(Options *options, uint32_t groups, int argc, char **argv, GError **error)
{
    /* "-" returns operands in order, and ":" reports a missing value as such. */
    g_autoptr(GString) letters = g_string_new("-:");
    g_autoptr(GArray) names = g_array_new(true, true, sizeof(struct option));
    describe_options(groups, letters, names);

    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    bool parsed = true;
    int code;
    int last_end = 1;
    while (parsed &&
           (code = getopt_long(argc, argv, letters->str, (void *)names->data, NULL)) != -1) {
        last_end = optind;
        if (code == OPERAND) {
            g_strv_builder_add(operands, optarg);
        } else if (code == '?') {
            parsed = refuse_unknown(argv[optind - 1], names, error);
        } else if (code == ':') {
            const Option *option = option_at(row_of(optopt, groups));
            parsed = error_set(error, ERROR_USAGE, "--%s needs a value: --%s %s", option->name,
                               option->name, option->value_name);
        } else {
            parsed = take_option(options, row_of(code, groups), error);
        }
    }
    options->operands = g_strv_builder_end(operands);
    /* The only word that the last call can have consumed is `--`. */
    if (optind > last_end)
        options->command = g_strdupv(argv + optind);
    return parsed;
}
