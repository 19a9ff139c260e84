#include "drilltop/base/text.h"

#include <glib.h>
#include <string.h>

static bool shows_as_itself(gunichar character, bool ascii)
{
    const GUnicodeType type = g_unichar_type(character);
    return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR && (!ascii || character < 0x80);
}

static void append_escaped(GString *out, gunichar character)
{
    if (character == '\n')
        g_string_append(out, "\\n");
    else if (character == '\t')
        g_string_append(out, "\\t");
    else if (character < 0x80)
        g_string_append_printf(out, "\\x%02x", character);
    else if (character <= 0xffff)
        g_string_append_printf(out, "\\u%04x", character);
    else
        g_string_append_printf(out, "\\U%08x", character);
}

char *text_safe(const char *raw, bool ascii)
{
    GString *out = g_string_sized_new(strlen(raw));
    for (const char *at = raw; *at != '\0';) {
        if (g_ascii_isprint(*at)) {
            g_string_append_c(out, *at++);
            continue;
        }
        const gunichar character = g_utf8_get_char_validated(at, -1);
        if (!g_unichar_validate(character)) {
            g_string_append_printf(out, "\\x%02x", (guchar)*at++);
            continue;
        }
        if (shows_as_itself(character, ascii))
            g_string_append_unichar(out, character);
        else
            append_escaped(out, character);
        at = g_utf8_next_char(at);
    }
    return g_string_free(out, FALSE);
}

size_t text_mark_bytes(const char *contents)
{
    static const char mark[] = "\xef\xbb\xbf";
    return g_str_has_prefix(contents, mark) ? strlen(mark) : 0;
}

static size_t width_at(const char *at)
{
    if ((guchar)*at < 0x80)
        return 1;
    const gunichar character = g_utf8_get_char(at);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *safe)
{
    size_t width = 0;
    for (const char *at = safe; *at != '\0'; at = g_utf8_next_char(at))
        width += width_at(at);
    return width;
}

char *text_cut(const char *safe, size_t width, const char *ellipsis)
{
    if (text_width(safe) <= width)
        return g_strdup(safe);
    if (text_width(ellipsis) > width)
        ellipsis = "";
    size_t used = text_width(ellipsis);
    const char *end = safe;
    for (; (used += width_at(end)) <= width; end = g_utf8_next_char(end))
        continue;
    return g_strdup_printf("%.*s%s", (int)(end - safe), safe, ellipsis);
}
