/* Reads the config file into the options that the command line did not set. */
#include "drilltop/base/ini.h"
#include "options.h"
#include "sets.h"
#include "values.h"

typedef struct {
    Options *options;
    uint32_t groups;
} Config;

static bool find_setting(const char *key, uint32_t *row, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    const Option *option;
    for (*row = 0; (option = option_at(*row)) != NULL; (*row)++) {
        if (!option->configurable)
            continue;
        if (strcmp(option->name, key) == 0)
            return true;
        g_ptr_array_add(keys, (char *)option->name);
    }
    g_ptr_array_add(keys, NULL);
    return value_choose("setting", key, (const char *const *)keys->pdata, row, error);
}

static bool take_setting(const char *section, const char *key, const char *value, void *user,
                         GError **error)
{
    static const char *const sections[] = {"", "drilltop", "defaults", "general", NULL};
    const Config *config = user;
    uint32_t row;
    const char *set = sets_section_name(section);
    if (set != NULL)
        return sets_define(config->options->sets, set, key, value, error);
    if (!g_strv_contains(sections, section))
        return error_set(error, ERROR_USAGE,
                         "unknown section [%s]; put settings under [drilltop] or under no heading, "
                         "and a set under [profile NAME]",
                         section);
    if (!find_setting(key, &row, error))
        return false;

    const Option *option = option_at(row);
    if ((option->group & config->groups) == 0 || config->options->given[row])
        return true;
    g_debug("config: %s = %s", key, value);
    if (options_set(config->options, option, value, error))
        return true;
    g_prefix_error(error, "%s: ", key);
    return false;
}

/* A set may be defined below the `profile =` line that uses it. So an unknown name is found only at
 * the end, and the file is read again with this handler to report the line's number. */
static bool check_choice(const char *section, const char *key, const char *value, void *sets,
                         GError **error)
{
    g_auto(GStrv) names = NULL;
    return sets_section_name(section) != NULL || strcmp(key, "profile") != 0 ||
           (value_list.parse(NULL, value, &names, error) && sets_check(sets, names, error));
}

static bool read_config(Options *options, uint32_t groups, GError **error)
{
    g_autofree char *fallback =
        g_build_filename(g_get_user_config_dir(), "drilltop", "config.ini", NULL);
    if (options->config == NULL && !g_file_test(fallback, G_FILE_TEST_EXISTS))
        return true;
    const char *path = options->config != NULL ? options->config : fallback;
    const bool chosen_by_option = options->profiles != NULL;
    if (ini_read_file(path, take_setting, &(Config){options, groups}, error) &&
        (chosen_by_option || sets_check(options->sets, options->profiles, NULL) ||
         !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
         ini_read_file(path, check_choice, options->sets, error)))
        return true;
    /* A bad value in a file is a failure (exit status 1), not a usage error. */
    if (error != NULL)
        (*error)->code = ERROR_FAILED;
    return false;
}

bool config_apply(Options *options, uint32_t groups, GError **error)
{
    const bool charts_by_option = options->charts != NULL;
    options->sets = sets_new();
    if (!read_config(options, groups, error) ||
        !sets_check(options->sets, options->profiles, error))
        return false;
    sets_apply(options);
    if (charts_by_option)
        g_clear_pointer(&options->set_charts, g_strfreev);
    return true;
}
