#include "values.h"

#include "drilltop/base/path.h"
#include "drilltop/base/suggest.h"
#include "drilltop/query/query.h"
#include "drilltop/trigger/condition.h"

#define MAX_LIST_ITEMS 1024

bool value_choose(const char *what, const char *text, const char *const *names, uint32_t *index,
                  GError **error)
{
    if (text == NULL)
        return true;
    for (*index = 0; names[*index] != NULL; (*index)++)
        if (g_ascii_strcasecmp(text, names[*index]) == 0)
            return true;
    g_autofree char *known = g_strjoinv(", ", (char **)names);
    g_autofree char *hint = suggest_names(text, names);
    return error_set(error, ERROR_USAGE, "no %s '%s' among %s%s", what, text, known, hint);
}

static bool parse_flag(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                       GError **error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on",
                                        "0",  "1",   "n",     "y",    NULL};
    uint32_t index = 0;
    if (!value_choose("answer", text, words, &index, NULL))
        return error_set(error, ERROR_USAGE, "'%s' is neither yes nor no", text);
    *(bool *)field = index % 2 == 1;
    return true;
}

static bool parse_text(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                       GError **error G_GNUC_UNUSED)
{
    g_free(*(char **)field);
    *(char **)field = g_strdup(text);
    return true;
}

static bool parse_joined(const Option *option, const char *text, void *field, GError **error)
{
    const char *earlier = *(char **)field;
    g_autofree char *joined =
        earlier != NULL ? g_strjoin(",", earlier, text, NULL) : g_strdup(text);
    return parse_text(option, joined, field, error);
}

static bool list_add(char ***list, const char *item, GError **error)
{
    const size_t count = *list != NULL ? g_strv_length(*list) : 0;
    if (count > 0 && g_strv_contains((const char *const *)*list, item))
        return true;
    if (count == MAX_LIST_ITEMS)
        return error_set(error, ERROR_USAGE, "a list can have at most %d items", MAX_LIST_ITEMS);
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(item);
    (*list)[count + 1] = NULL;
    return true;
}

static bool parse_list(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                       GError **error)
{
    /*
     * Commas, spaces and quotes separate items, and so do the brackets of ["a", "b"]. The commas in
     * perf's cpu/event=0x3c,umask=1/ belong to the item.
     */
    g_auto(GStrv) items = g_regex_split_simple(
        "/[^/=]*+=[^/]*+/(*SKIP)(*FAIL)|^\\[\\s*+[\"']|[\"']\\s*+]$|[,\"' \t\n]", text, G_REGEX_RAW,
        0);
    bool found = false;
    for (char **item = items; *item != NULL; item++) {
        if (g_strstrip(*item)[0] == '\0')
            continue;
        if (!list_add(field, *item, error))
            return false;
        found = true;
    }
    return found || error_set(error, ERROR_USAGE, "the list '%s' is empty", text);
}

static bool parse_texts(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                        GError **error)
{
    return list_add(field, text, error);
}

static bool parse_folders(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                          GError **error)
{
    g_autofree char *path = path_expand_home(text);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_USAGE, "%s is not a folder", path);
    return list_add(field, path, error);
}

static bool parse_label_test(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                             GError **error)
{
    GArray **tests = field;
    g_auto(GStrv) sides = g_strsplit(text, "=", 2);
    if (g_strv_length(sides) < 2 || g_strstrip(sides[0])[0] == '\0' || sides[1][0] == '\0')
        return error_set(error, ERROR_USAGE, "'%s' is not a label and a value, such as reason=disk",
                         text);
    if (*tests == NULL)
        *tests = g_array_new(false, false, sizeof(LabelFilter));
    /* One of the filter's label tests is reserved for --data. */
    if ((*tests)->len == FILTER_MAX_LABELS - 1)
        return error_set(error, ERROR_USAGE, "give it at most %d times", FILTER_MAX_LABELS - 1);
    const LabelFilter test = {g_intern_string(sides[0]), g_intern_string(sides[1]),
                              .is_glob = true};
    g_array_append_val(*tests, test);
    return true;
}

static bool read_number(const char *text, uint64_t *number, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    return g_ascii_string_to_unsigned(digits, 10, 0, UINT64_MAX, number, NULL) ||
           error_set(error, ERROR_USAGE, "'%s' is not a whole number such as 20", text);
}

static bool parse_amount(const Option *option, const char *text, void *field, GError **error)
{
    const AmountReader reader = option->type->read_amount;
    uint64_t *number = field;
    uint64_t min;
    uint64_t max;
    if (!reader(option->min, &min, error) || !reader(option->max, &max, error) ||
        !reader(text, number, error))
        return false;
    return (*number >= min && *number <= max) ||
           error_set(error, ERROR_USAGE, "'%s' is out of range; give %s to %s", text, option->min,
                     option->max);
}

/* Refuses "7" and "1M": meant as days or a month, but read as seconds or a minute, they would
 * delete the history. */
static bool parse_age(const Option *option, const char *text, void *field, GError **error)
{
    if (g_regex_match_simple("^[\\d.,\\s]*$|M(?![[:alpha:]])", text, G_REGEX_RAW, 0))
        return error_set(error, ERROR_USAGE,
                         "'%s' has no clear unit; write it like 30d, 12h or 90min", text);
    return parse_amount(option, text, field, error);
}

static bool parse_percent(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                          GError **error)
{
    char *rest;
    const double percent = g_ascii_strtod(text, &rest);
    if (rest == text || rest[strspn(rest, " %")] != '\0' || !(percent >= 0 && percent <= 100))
        return error_set(error, ERROR_USAGE, "'%s' is not a percentage from 0 to 100", text);
    *(double *)field = percent;
    return true;
}

/* Spaces and new lines separate them too, as pidof and pgrep print them. */
static bool parse_pids(const Option *option, const char *text, void *field, GError **error)
{
    GArray **pids = field;
    if (*pids == NULL)
        *pids = g_array_new(false, false, sizeof(int32_t));
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\n", -1);
    for (char **word = words; *word != NULL; word++) {
        uint64_t number;
        if (**word == '\0')
            continue;
        if (!parse_amount(option, *word, &number, error))
            return false;
        const int32_t pid = (int32_t)number;
        g_array_append_val(*pids, pid);
    }
    return (*pids)->len > 0 || error_set(error, ERROR_USAGE, "the list '%s' is empty", text);
}

static bool parse_theme(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                        GError **error)
{
    g_autofree char *name = path_expand_home(text);
    g_clear_pointer((Theme **)field, theme_free);
    *(Theme **)field = theme_load(name, error);
    return *(Theme **)field != NULL;
}

static bool parse_hex(char *text, guint64 *value)
{
    g_strstrip(text);
    const char *digits = g_ascii_strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
    return g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX - 1, value, NULL);
}

static bool parse_addresses(G_GNUC_UNUSED const Option *option, const char *text, void *field,
                            GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "-", 2);
    guint64 start = 0;
    guint64 end = 0;
    if (!parse_hex(parts[0], &start) ||
        (parts[1] != NULL && (!parse_hex(parts[1], &end) || end <= start)))
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a hex address or a rising range, such as "
                         "0x1a40 or 1a40-1b00",
                         text);
    *(AddressRange *)field = (AddressRange){start, parts[1] != NULL ? end : start + 1};
    return true;
}

static bool parse_conditions(const Option *option G_GNUC_UNUSED, const char *text, void *field,
                             GError **error)
{
    Condition *condition = condition_parse(text, error);
    if (condition == NULL)
        return false;
    GPtrArray **conditions = field;
    if (*conditions == NULL)
        *conditions = g_ptr_array_new_with_free_func((GDestroyNotify)condition_free);
    g_ptr_array_add(*conditions, condition);
    return true;
}

const ValueType value_flag = {parse_flag};
const ValueType value_text = {parse_text, g_free};
const ValueType value_joined = {parse_joined, g_free};
const ValueType value_list = {parse_list, (GDestroyNotify)g_strfreev};
const ValueType value_texts = {parse_texts, (GDestroyNotify)g_strfreev};
const ValueType value_label_tests = {parse_label_test, (GDestroyNotify)g_array_unref};
const ValueType value_folders = {parse_folders, (GDestroyNotify)g_strfreev};
const ValueType value_number = {parse_amount, NULL, read_number};
const ValueType value_frequency = {parse_amount, NULL, unit_parse_rate};
const ValueType value_duration = {parse_amount, NULL, unit_parse_duration};
const ValueType value_age = {parse_age, NULL, unit_parse_duration};
const ValueType value_size = {parse_amount, NULL, unit_parse_size};
const ValueType value_percent = {parse_percent};
const ValueType value_pids = {parse_pids, (GDestroyNotify)g_array_unref, read_number};
const ValueType value_theme = {parse_theme, (GDestroyNotify)theme_free};
const ValueType value_addresses = {parse_addresses};
const ValueType value_conditions = {parse_conditions, (GDestroyNotify)g_ptr_array_unref};
