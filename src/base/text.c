#include "drilltop/base/text.h"

#include <fnmatch.h>
#include <glib.h>
#include <locale.h>
#include <string.h>

#define COMBINING_ACUTE 0x301
/* narrow() needs two byte values for each such letter, plus one, and there are 128 above ASCII. */
#define MAX_GLOB_LETTERS 63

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

size_t text_bom_bytes(const char *contents)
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

const char *text_tail(const char *safe, size_t width)
{
    for (size_t left = text_width(safe); left > width; safe = g_utf8_next_char(safe))
        left -= width_at(safe);
    return safe;
}

char *text_fold(const char *raw)
{
    if (g_str_is_ascii(raw))
        return g_ascii_strdown(raw, -1);
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_autofree char *apart = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKD);
    /* Greek in capitals is written without its accents. */
    g_autoptr(GString) plain = g_string_new(NULL);
    bool greek = false;
    for (const char *at = apart; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (!g_unichar_ismark(character))
            greek = g_unichar_get_script(character) == G_UNICODE_SCRIPT_GREEK;
        if (!greek || character != COMBINING_ACUTE)
            g_string_append_unichar(plain, character);
    }
    g_autofree char *folded = g_utf8_casefold(plain->str, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_NFC);
}

bool text_contains(const char *raw, const char *part)
{
    g_autofree char *folded = text_fold(raw);
    g_autofree char *folded_part = text_fold(part);
    return strstr(folded, folded_part) != NULL;
}

/* The characters outside ASCII in valid text, each once. */
static GArray *list_letters(const char *valid)
{
    GArray *letters = g_array_new(false, false, sizeof(gunichar));
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character >= 0x80 && g_utf8_strchr(valid, -1, character) == at)
            g_array_append_val(letters, character);
    }
    return letters;
}

/* Maps each character to one byte, keeping its order relative to each of `letters`. */
static char *narrow(const char *valid, const GArray *letters)
{
    GString *bytes = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        gunichar byte = MIN(character, 0x80);
        for (guint i = 0; i < letters->len; i++) {
            const gunichar letter = g_array_index(letters, gunichar, i);
            byte += character > letter ? 2U : character == letter;
        }
        g_string_append_c(bytes, (char)byte);
    }
    return g_string_free(bytes, FALSE);
}

/*
 * fnmatch() goes by the locale, and even in C.UTF-8 it knows no range such as [а-я]. So it is given
 * one byte for each character, in the C locale.
 */
bool text_matches_glob(const char *raw, const char *pattern)
{
    if (g_str_is_ascii(raw) && g_str_is_ascii(pattern))
        return fnmatch(pattern, raw, 0) == 0;
    /* The kernel cuts a process's name at 15 bytes, even inside a character. */
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1);
    g_autoptr(GArray) letters = list_letters(valid_pattern);
    if (letters->len > MAX_GLOB_LETTERS)
        return fnmatch(pattern, raw, 0) == 0;
    g_autofree char *narrow_text = narrow(valid, letters);
    g_autofree char *narrow_pattern = narrow(valid_pattern, letters);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t usual = uselocale(plain);
    const bool matches = fnmatch(narrow_pattern, narrow_text, 0) == 0;
    uselocale(usual);
    freelocale(plain);
    return matches;
}

bool text_matches_glob_folded(const char *raw, const char *pattern)
{
    g_autofree char *folded = text_fold(raw);
    g_autofree char *folded_pattern = text_fold(pattern);
    return text_matches_glob(folded, folded_pattern);
}
