/* Matches the names that a user or another build has for a function or a module. */
#include <string.h>

#include "drilltop/query/query.h"

static bool ends_with(const char *text, size_t length, const char *end)
{
    return length >= strlen(end) && memcmp(text + length - strlen(end), end, strlen(end)) == 0;
}

/* Where the parentheses that end the text open; or `length`. */
static size_t start_of_parentheses(const char *text, size_t length)
{
    if (!ends_with(text, length, ")"))
        return length;
    size_t depth = 0;
    for (size_t at = length; at-- > 1;) {
        if (text[at] == ')')
            depth++;
        else if (text[at] == '(' && --depth == 0)
            return at;
    }
    return length;
}

size_t function_plain_length(const char *name)
{
    size_t length = strlen(name);
    const char *number = g_strrstr(name, " #");
    if (number != NULL && number[2 + strspn(number + 2, "0123456789")] == '\0')
        length = (size_t)(number - name);
    size_t open = start_of_parentheses(name, length);
    if (open < length && name[open - 1] == ' ')
        length = open - 1;

    static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
    size_t end = length;
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
        end -= ends_with(name, end, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    open = start_of_parentheses(name, end);
    return open < end && !ends_with(name, open, "operator") ? open : length;
}

bool function_name_matches(const char *name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (name[length] == '\0' || function_plain_length(name) == length);
}

bool module_name_matches(const char *name, const char *path, const char *wanted)
{
    if (strcmp(name, wanted) == 0 || strcmp(path, wanted) == 0)
        return true;
    return path[0] == '/' && g_str_has_suffix(path, wanted) &&
           path[strlen(path) - strlen(wanted) - 1] == '/';
}
