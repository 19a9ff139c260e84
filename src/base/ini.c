#include "drilltop/base/ini.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "drilltop/base/error.h"
#include "drilltop/base/text.h"

#define MAX_FILE_BYTES ((size_t)1 << 20)
#define MAX_LINES 10000
#define MAX_LINE_BYTES 16384
#define NO_BREAK_SPACE "\xc2\xa0"

static char *normal_name(const char *name)
{
    return g_strdelimit(g_strstrip(g_ascii_strdown(name, -1)), "_ ", '-');
}

/* "#d75f00" is a colour. So may any "#" before a word be, where the value has nothing else. */
static bool starts_color(const char *hash, const char *value)
{
    const size_t digits = strspn(hash + 1, "0123456789abcdefABCDEF");
    return hash == value ? g_ascii_isalnum(hash[1])
                         : digits >= 3 && !g_ascii_isalnum(hash[1 + digits]);
}

static void strip_comment(char *text)
{
    const char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
    for (char *at = text + (closing != NULL ? closing - text : 0); *at != '\0'; at++) {
        const bool mark = *at == ';' || (*at == '#' && !starts_color(at, text));
        if (mark && (at == text || g_ascii_isspace(at[-1]))) {
            *at = '\0';
            break;
        }
    }
    g_strchomp(text);
}

static const char *unquote(char *value)
{
    const size_t length = strlen(value);
    if (length < 2 || (*value != '"' && *value != '\'') || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* GKeyFile keeps no line numbers, so it is given one line at a time, under a header of ours. */
static bool read_line(const char *raw, char **section, IniHandler handler, void *user,
                      GError **error)
{
    g_autoptr(GString) spaced = g_string_new(raw);
    g_string_replace(spaced, NO_BREAK_SPACE, " ", 0);
    char *line = g_strstrip(spaced->str);
    if (*line == '\0' || *line == '#' || *line == ';')
        return true;
    if (!g_utf8_validate(line, -1, NULL))
        return error_set(error, ERROR_FAILED, "this is not UTF-8 text; save the file as UTF-8");
    if (*line == '[')
        strip_comment(line);

    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *text = g_strconcat(*line == '[' ? "" : "[line]\n", line, NULL);
    const bool parsed =
        g_key_file_load_from_data(file, text, (gsize)-1, G_KEY_FILE_KEEP_TRANSLATIONS, NULL);
    g_autofree char *group = parsed ? g_key_file_get_start_group(file) : NULL;
    if (group == NULL)
        return error_set(error, ERROR_FAILED, "expected 'key = value' or '[section]', not '%.60s'",
                         line);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    if (keys[0] == NULL) {
        g_free(*section);
        *section = normal_name(group);
        return true;
    }
    g_autofree char *key = normal_name(keys[0]);
    g_autofree char *value = g_key_file_get_value(file, group, keys[0], NULL);
    strip_comment(value);
    return handler(*section, key, unquote(value), user, error);
}

static bool check_size(const char *line, size_t number, GError **error)
{
    if (number > MAX_LINES)
        return error_set(error, ERROR_FAILED, "a file of settings can have at most %d lines",
                         MAX_LINES);
    return strlen(line) <= MAX_LINE_BYTES ||
           error_set(error, ERROR_FAILED, "a line can have at most %d bytes", MAX_LINE_BYTES);
}

bool ini_read_text(const char *file_name, const char *text, IniHandler handler, void *user,
                   GError **error)
{
    g_autofree char *lines = g_strdup(text + text_mark_bytes(text));
    g_autofree char *section = g_strdup("");
    char *rest = lines;
    for (size_t number = 1; *rest != '\0'; number++) {
        char *line = rest;
        char *end = line + strcspn(line, "\r\n");
        rest = end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (!check_size(line, number, error) || !read_line(line, &section, handler, user, error)) {
            g_prefix_error(error, "%s:%zu: ", file_name, number);
            return false;
        }
    }
    return true;
}

bool ini_read_file(const char *path, IniHandler handler, void *user, GError **error)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return error_set_errno(error, errno, "cannot read %s", path);
    g_autofree char *text = g_malloc(MAX_FILE_BYTES + 1);
    const size_t size_bytes = fread(text, 1, MAX_FILE_BYTES + 1, file);
    const int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure != 0)
        return error_set_errno(error, failure, "cannot read %s", path);
    if (size_bytes > MAX_FILE_BYTES)
        return error_set(error, ERROR_FAILED, "%s is over 1 MiB, too large for settings", path);
    text[size_bytes] = '\0';
    if (strlen(text) != size_bytes)
        return error_set(error, ERROR_FAILED,
                         "%s:1: this is not UTF-8 text; save the file as UTF-8", path);
    return ini_read_text(path, text, handler, user, error);
}
