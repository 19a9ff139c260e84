#include "drilltop/base/ini.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

#include "drilltop/base/error.h"
#include "drilltop/base/text.h"

#define MAX_FILE_BYTES ((size_t)1 << 20)
#define MAX_LINES 10000
#define MAX_LINE_BYTES 16384
/* inih cuts a section's name at this length. */
#define MAX_SECTION_BYTES 49
#define NO_BREAK_SPACE "\xc2\xa0"

static char *normal_name(const char *name)
{
    return g_strdelimit(g_strstrip(g_ascii_strdown(name, -1)), "_ ", '-');
}

/* Whether a "#" starts a color such as "#d75f00" rather than a comment. At the start of a value, so
 * does any "#" that a letter or digit follows. */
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

typedef struct {
    char **lines;
    guint number; /* of the line that inih was last given, from 1 */
    IniHandler handler;
    void *user;
    GError *error; /* at that line */
} IniReader;

static bool check_line(char *line, guint number, GError **error)
{
    if (number > MAX_LINES)
        return error_set(error, ERROR_FAILED, "a file of settings can have at most %d lines",
                         MAX_LINES);
    if (strlen(line) > MAX_LINE_BYTES)
        return error_set(error, ERROR_FAILED, "a line can have at most %d bytes", MAX_LINE_BYTES);
    for (char *space; (space = strstr(line, NO_BREAK_SPACE)) != NULL;)
        space[0] = space[1] = ' ';
    /* inih would take an indented line for the rest of the value above it. */
    if (*g_strchug(line) == '[' && strcspn(line + 1, "]") > MAX_SECTION_BYTES)
        return error_set(error, ERROR_FAILED, "a heading can have at most %d bytes",
                         MAX_SECTION_BYTES);
    return *line == '#' || *line == ';' || g_utf8_validate(line, -1, NULL) ||
           error_set(error, ERROR_FAILED, "this is not UTF-8 text; save the file as UTF-8");
}

static char *next_line(char *buffer, int size_bytes, void *user)
{
    IniReader *reader = user;
    char *line = reader->lines[reader->number];
    if (reader->error != NULL || line == NULL ||
        (*line == '\0' && reader->lines[reader->number + 1] == NULL) ||
        !check_line(line, ++reader->number, &reader->error))
        return NULL;
    /* Newer versions of inih refuse a line that fills their buffer. */
    g_strlcpy(buffer, line, (gsize)size_bytes - 1);
    return buffer;
}

/* Takes the value from the original line, because inih cuts it at 200 bytes and ignores quotes. */
static int take_setting(void *user, const char *section, const char *key,
                        const char *cut_value G_GNUC_UNUSED)
{
    IniReader *reader = user;
    g_autofree char *value =
        g_strchug(g_strdup(strpbrk(reader->lines[reader->number - 1], "=:") + 1));
    g_autofree char *normal_section = normal_name(section);
    g_autofree char *normal_key = normal_name(key);
    strip_comment(value);
    return *key != '\0' && reader->handler(normal_section, normal_key, unquote(value), reader->user,
                                           &reader->error);
}

bool ini_read_text(const char *file_name, const char *text, IniHandler handler, void *user,
                   GError **error)
{
    g_autoptr(GString) plain = g_string_new(text + text_bom_bytes(text));
    g_string_replace(plain, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\r\n", MAX_LINES + 2);
    IniReader reader = {lines, 0, handler, user};
    const guint bad_line = (guint)ini_parse_stream(next_line, &reader, take_setting, &reader);
    if (bad_line > 0 && (reader.error == NULL || bad_line < reader.number)) {
        g_clear_error(&reader.error);
        reader.number = bad_line;
        error_set(&reader.error, ERROR_FAILED, "expected 'key = value' or '[section]', not '%.60s'",
                  lines[bad_line - 1]);
    }
    if (reader.error != NULL)
        g_propagate_prefixed_error(error, reader.error, "%s:%u: ", file_name, reader.number);
    return reader.error == NULL;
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
