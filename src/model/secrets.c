/*
 * One pass over the text marks the bytes that are secret. An argument may itself be a shell script
 * or a connection string, so the rules apply to each word in it, and respect its quotes.
 */
#include "drilltop/model/secrets.h"

#include <glib.h>
#include <string.h>

#include "secret_names.h"

#define MASK "***"
/* How far a rule searches from where it starts, which keeps the pass linear. */
#define MAX_SEARCH_BYTES 4096

typedef struct {
    const char *text; /* a NUL ends each argument, including the last */
    size_t length;
    bool *hidden;
    size_t argument; /* where the current one starts */
    /* The current argument is a script, a title or a joined line: spaces separate values in it. */
    bool is_script;
    GString *program_options; /* the secret short options of the programs named so far */
} Scan;

typedef struct {
    size_t from;
    size_t to;
} Span;

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool is_break(char c)
{
    return c == '\0' || g_ascii_isspace(c);
}

static bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || is_one_of(c, "_.-");
}

static size_t name_end(const Scan *scan, size_t at)
{
    while (is_name_char(scan->text[at]))
        at++;
    return at;
}

static char char_before(const Scan *scan, size_t at)
{
    return (char)(at > 0 ? scan->text[at - 1] : '\0');
}

static bool span_is(const Scan *scan, Span span, const char *word)
{
    return span.to - span.from == strlen(word) &&
           g_ascii_strncasecmp(scan->text + span.from, word, strlen(word)) == 0;
}

static bool span_ends_in(const Scan *scan, Span span, const char *word)
{
    return span.to - span.from >= strlen(word) &&
           span_is(scan, (Span){span.to - strlen(word), span.to}, word);
}

static void hide(const Scan *scan, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        scan->hidden[i] = true;
}

static size_t argument_end(const Scan *scan, size_t at)
{
    return at + strlen(scan->text + at);
}

/* The position of the closing quote, or the argument's end where it has none. */
static size_t quote_end(const Scan *scan, size_t at, char quote)
{
    for (; scan->text[at] != '\0' && scan->text[at] != quote; at++)
        at += quote == '"' && scan->text[at] == '\\' && scan->text[at + 1] != '\0';
    return at;
}

/* A word as a shell reads it. A quote just before a space closes a string that began earlier. */
static size_t word_end(const Scan *scan, size_t from)
{
    const char *text = scan->text;
    size_t at = from;
    while (!is_break(text[at])) {
        if (is_quote(text[at]) && at > from && is_break(text[at + 1]))
            break;
        if (text[at] == '\\' && text[at + 1] != '\0' && !is_quote(text[at + 1]))
            at++;
        else if (is_quote(text[at]))
            at = quote_end(scan, at + 1, text[at]);
        at += text[at] != '\0';
    }
    return at;
}

/* The end of a value in a list such as "a=1;b=2", where a separator only counts before a name. */
static size_t field_end(const Scan *scan, size_t at, size_t limit, char separator)
{
    for (; at < limit; at++) {
        if (scan->text[at] != separator)
            continue;
        const size_t end = name_end(scan, at + 1);
        if (end > at + 1 &&
            (scan->text[end] == '=' || (separator == ' ' && scan->text[at + 1] == '-')))
            break;
    }
    return at;
}

/* The end of a value that may have spaces: the next option or assignment. */
static size_t phrase_end(const Scan *scan, size_t at)
{
    return field_end(scan, at, argument_end(scan, at), ' ');
}

/* Where the value that starts at `value` ends, going by what surrounds its name. */
static size_t value_end(const Scan *scan, Span name, size_t value)
{
    const char *text = scan->text;
    const char before = char_before(scan, name.from);
    const bool name_is_quoted = is_quote(text[name.to]) || text[name.to] == '\\';
    if (name.from > 0 && before == '\0' && text[name.from] == '-')
        return argument_end(scan, value);
    if (g_str_has_prefix(text + value, MASK) &&
        (name_is_quoted || is_break(text[value + strlen(MASK)])))
        return value + strlen(MASK);
    if (name_is_quoted && is_quote(text[value])) { /* JSON */
        const size_t end = quote_end(scan, value + 1, text[value]);
        return end + (text[end] != '\0');
    }
    if (is_quote(before) && !name_is_quoted)
        return quote_end(scan, value, before);

    const bool has_spaces = before == ';' || (!scan->is_script && name.from == scan->argument) ||
                            span_ends_in(scan, name, "authorization") ||
                            span_ends_in(scan, name, "passphrase");
    const size_t end = word_end(scan, value);
    if (span_ends_in(scan, name, "cookie") && text[name.to] == ':') {
        const char *option = strstr(text + value, " -");
        return option != NULL ? (size_t)(option - text) : argument_end(scan, value);
    }
    const size_t limit = has_spaces ? phrase_end(scan, end) : end;
    if (is_one_of(before, "?&;,") && !is_quote(text[value]) && text[value] != '{')
        return field_end(scan, value, limit, (char)(before == '?' ? '&' : before));
    return limit;
}

/* Handles NAME=VALUE, NAME = VALUE, NAME: VALUE and "NAME": VALUE. False if it is none of them. */
static bool hide_assigned_value(const Scan *scan, Span name)
{
    const char *text = scan->text;
    const size_t name_close = name.to + strspn(text + name.to, "\\\"']");
    const size_t sign = name_close + strspn(text + name_close, " ");
    if (text[sign] != '=' && text[sign] != ':')
        return false;
    size_t value = sign + 1;
    if (text[sign] == ':' || sign > name_close)
        value += strspn(text + value, " \t");
    /* In "auth:8080", "secret:/run/x" and "PWD=/home" the name is a host, a volume or a folder. */
    const bool is_port = g_ascii_isdigit(text[sign + 1]) && sign == name.to &&
                         strspn(text + value, "0123456789") <= strlen("65535") &&
                         !is_name_char(text[value + strspn(text + value, "0123456789")]) &&
                         !span_ends_in(scan, name, "pass");
    const bool harmless = text[sign] == ':' ? is_port || text[sign + 1] == '/'
                                            : span_is(scan, name, "PWD") && text[value] == '/' &&
                                                  is_break(char_before(scan, name.from));
    if (!harmless && name_is_secret(text + name.from, name.to - name.from))
        hide(scan, value, value_end(scan, name, value));
    return true;
}

/* Hides the word or the argument after `at`, unless it looks like the next option. */
static void hide_next_value(const Scan *scan, size_t at, bool has_spaces)
{
    const char *text = scan->text;
    at += is_quote(text[at]);
    if (!is_break(text[at]))
        return;
    while (g_ascii_isspace(text[at]) || (text[at] == '\\' && text[at + 1] == '\n'))
        at++;
    const bool is_argument = text[at] == '\0';
    at += is_argument;
    if (at >= scan->length)
        return;
    size_t end = is_argument ? argument_end(scan, at) : word_end(scan, at);
    if (text[at] == '-' && (text[at + 1] == '-' || end - at <= strlen("-x")))
        return;
    if (has_spaces && !is_argument && !g_str_has_prefix(text + at, MASK))
        end = phrase_end(scan, end);
    hide(scan, at, end);
}

/* -pVALUE, -p VALUE, and -sSu VALUE, for the letters that the current program has. */
static void hide_short_option(const Scan *scan, Span word)
{
    const char *text = scan->text;
    const char *options = scan->program_options->str;
    const bool is_curl = strchr(options, 'u') != NULL;
    if (is_curl && (span_is(scan, word, "--user") || span_is(scan, word, "--proxy-user"))) {
        if (text[word.to] == '=')
            hide(scan, word.to + 1, value_end(scan, word, word.to + 1));
        hide_next_value(scan, word.to, false);
        return;
    }
    const size_t letter =
        word.from + 1 + (is_curl ? strspn(text + word.from + 1, "fgiIkLnsSv") : 0);
    const char *known = g_ascii_isalpha(text[letter]) ? strchr(options, text[letter]) : NULL;
    if (known == NULL)
        return;
    if (!is_break(text[letter + 1]))
        hide(scan, letter + 1, value_end(scan, word, letter + 1));
    else if (known[1] == ':')
        hide_next_value(scan, letter + 1, false);
}

/* Words that are no options, yet come before a secret: in SQL, in a header, or in `config set`. */
static bool announces_secret(const Scan *scan, Span word)
{
    static const char *const endings[] = {"password", "requirepass",       "masterauth",
                                          "bearer",   "secret_access_key", "authtoken"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (span_ends_in(scan, word, endings[i]))
            return true;
    return span_is(scan, word, "by") && span_ends_in(scan, (Span){0, word.from}, "identified ");
}

/* Options accumulate, because in "mysql -u ldap -pX" the second name is not a program. */
static void note_program(const Scan *scan, const char *options)
{
    if (options != NULL && options[0] == '\0')
        g_string_truncate(scan->program_options, 0);
    else if (options != NULL && !g_str_has_prefix(scan->program_options->str, options) &&
             scan->program_options->len < MAX_SEARCH_BYTES)
        g_string_prepend(scan->program_options, options);
}

static void scan_name(const Scan *scan, Span name)
{
    const char *text = scan->text + name.from;
    const size_t length = name.to - name.from;
    const char before = char_before(scan, name.from);
    const bool starts_word = is_break(before) || is_one_of(before, "\"'(`;|&");
    const bool is_option = text[0] == '-' && (starts_word || before == '=');
    if (word_is_token(text, length)) {
        hide(scan, name.from, name.to);
        return;
    }
    const bool assigned = hide_assigned_value(scan, name);
    if (is_option) {
        /* First, so that "mysql -pMyPassword" is not taken for a long option. */
        hide_short_option(scan, name);
        const bool is_short = scan->hidden[name.to - 1] && !scan->hidden[name.from];
        if (!assigned && !is_short && name_is_secret(text, length) && !name_is_switch(text, length))
            hide_next_value(scan, name.to, span_ends_in(scan, name, "passphrase"));
    } else if (!assigned && starts_word && name.from > 0 && announces_secret(scan, name)) {
        hide_next_value(scan, name.to, false);
    } else if (is_break(scan->text[name.to]) && (starts_word || before == '/')) {
        note_program(scan, program_secret_options(text, length));
    }
}

/* `from` is just after "://". A user name alone is often a token, so it is hidden too. */
static void hide_url_credentials(const Scan *scan, size_t from)
{
    const char *url = scan->text + from;
    size_t length = 0;
    while (length < MAX_SEARCH_BYTES && !is_break(url[length]))
        length++;
    size_t host_end = 0;
    while (host_end < length && !is_one_of(url[host_end], "/?#"))
        host_end++;
    const char *colon = url[0] != '[' ? memchr(url, ':', host_end) : NULL;
    const size_t digits = colon != NULL ? strspn(colon + 1, "0123456789") : 0;
    const bool has_port =
        digits > 0 && (is_break(colon[digits + 1]) || is_one_of(colon[digits + 1], "/?#,;\"'"));
    const bool has_password =
        colon != NULL && !has_port && memchr(url, '@', (size_t)(colon - url)) == NULL;
    /* People leave "/" and "@" in passwords unescaped. */
    const char *at_sign = memrchr(url, '@', has_password ? length : host_end);
    const bool cut_short = from + length == scan->length &&
                           (has_password || (host_end == length && g_str_has_suffix(url, "...")));
    if (at_sign != NULL || cut_short)
        hide(scan, from, from + (at_sign != NULL ? (size_t)(at_sign - url) : length));
}

/* USER:PASSWORD@HOST without a scheme, as in Go's and Oracle's connection strings. */
static void hide_password_before(const Scan *scan, size_t at_sign)
{
    const char *text = scan->text;
    size_t from = at_sign;
    while (from > 0 && at_sign - from < MAX_SEARCH_BYTES && !is_break(text[from - 1]))
        from--;
    const char *colon = memchr(text + from, ':', at_sign - from);
    if (colon != NULL && colon[1] != '/' && !g_str_has_prefix(text + at_sign, "@sha256:") &&
        memmem(colon, (size_t)(text + at_sign - colon), "://", 3) == NULL)
        hide(scan, (size_t)(colon + 1 - text), at_sign);
}

/* After `-c` or `-ec` comes a shell's script. */
static void enter_argument(Scan *scan, size_t at)
{
    const char *previous = scan->text + scan->argument;
    scan->is_script = previous[0] == '-' && previous[1] != '-' && g_str_has_suffix(previous, "c") &&
                      strlen(previous) <= strlen("-euxc");
    scan->argument = at;
}

static void find_secrets(Scan *scan)
{
    const char *text = scan->text;
    for (size_t at = 0; at < scan->length; at++) {
        if (at > 0 && text[at - 1] == '\0')
            enter_argument(scan, at);
        /* What was taken for a value may be an option with a secret of its own. */
        if (scan->hidden[at] && !(text[at] == '-' && is_break(char_before(scan, at))))
            continue;
        if (is_name_char(text[at])) {
            const Span name = {at, name_end(scan, at)};
            scan_name(scan, name);
            at = name.to - 1;
        } else if (text[at] == ':' && text[at + 1] == '/' && text[at + 2] == '/') {
            hide_url_credentials(scan, at + strlen("://"));
        } else if (text[at] == '@') {
            hide_password_before(scan, at);
        }
    }
}

char *secrets_mask_cmdline(const char *bytes, size_t size_bytes)
{
    while (size_bytes > 0 && bytes[size_bytes - 1] == '\0')
        size_bytes--;
    g_autoptr(GString) text = g_string_new_len(bytes, (gssize)size_bytes);
    g_autofree bool *hidden = g_new0(bool, size_bytes + 1);
    g_autoptr(GString) options = g_string_new(NULL);
    find_secrets(
        &(Scan){text->str, size_bytes, hidden, .is_script = true, .program_options = options});

    GString *line = g_string_sized_new(size_bytes);
    for (size_t i = 0; i < size_bytes; i++) {
        if (!hidden[i])
            g_string_append_c(line, bytes[i] != '\0' ? bytes[i] : ' ');
        else if (i == 0 || !hidden[i - 1])
            g_string_append(line, MASK);
    }
    return g_string_free(line, false);
}

char *secrets_mask_argv(const char *const *argv)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (; *argv != NULL; argv++)
        g_string_append_len(bytes, *argv, (gssize)strlen(*argv) + 1);
    return secrets_mask_cmdline(bytes->str, bytes->len);
}

char *secrets_mask_name(const char *name)
{
    const bool has_arguments =
        strchr(name, '=') != NULL || strstr(name, " -") != NULL || strstr(name, "://") != NULL;
    return has_arguments ? secrets_mask_line(name) : g_strdup(name);
}

char *secrets_mask_line(const char *line)
{
    return secrets_mask_cmdline(line, strlen(line));
}
