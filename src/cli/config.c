#include "drilltop/base/ini.h"
#include "options.h"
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
    if (!g_strv_contains(sections, section))
        return error_set(error, ERROR_USAGE,
                         "unknown section [%s]; put settings under [drilltop] or under no heading",
                         section);
    if (!find_setting(key, &row, error))
        return false;

    const Option *option = option_at(row);
    if ((option->group & config->groups) == 0 || config->options->given[row])
        return true;
    if (options_set(config->options, option, value, error))
        return true;
    g_prefix_error(error, "%s: ", key);
    return false;
}

bool config_apply(Options *options, uint32_t groups, GError **error)
{
    g_autofree char *usual =
        g_build_filename(g_get_user_config_dir(), "drilltop", "config.ini", NULL);
    if (options->config == NULL && !g_file_test(usual, G_FILE_TEST_EXISTS))
        return true;
    if (ini_read_file(options->config != NULL ? options->config : usual, take_setting,
                      &(Config){options, groups}, error))
        return true;
    /* What would be wrong usage on the command line is here a fault in a file. */
    if (error != NULL)
        (*error)->code = ERROR_FAILED;
    return false;
}
