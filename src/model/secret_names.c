#include "secret_names.h"

#include <glib.h>
#include <string.h>

#define MAX_NAME_LENGTH 256
#define MIN_TOKEN_LENGTH 20

/* Words are matched by their ending, which covers PGPASSWORD, requirepass and apikey. */
static const char *const secret_anywhere[] = {
    "password", "passwd",     "passphrase",    "passcode", "secret",
    "token",    "credential", "authorization", "key",      NULL,
};
/* These mean something else at the start of a name, as in --pass-through or --auth-host. */
static const char *const secret_at_end[] = {"pass", "pwd",    "pw",        "auth",   "psk", "jwt",
                                            "cred", "cookie", "signature", "bearer", NULL};
static const char *const secret_whole_words[] = {"pin", "otp", "pat", "sig", NULL};
static const char *const lookalikes[] = {"bypass", "compass", "monkey", "hotkey", "turkey",
                                         "pubkey", "sortkey", "oldpwd", NULL};
/* A name that ends in one of these is about a secret, but does not hold it. */
static const char *const attributes[] = {
    "file",     "filename", "path",   "dir",    "directory", "stdin",     "fd",      "env",
    "name",     "type",     "mode",   "method", "format",    "algorithm", "size",    "length",
    "count",    "limit",    "ttl",    "expiry", "lifetime",  "timeout",   "url",     "uri",
    "endpoint", "prefix",   "column", "field",  "policy",    "provider",  "enabled", NULL,
};
/* Words that make the "key" or "token" after them no secret. */
static const char *const harmless_kinds[] = {
    "sort",  "partition", "primary", "foreign", "public", "cache", "routing",
    "group", "shard",     "max",     "min",     "num",    NULL,
};
static const char *const switch_verbs[] = {"no",     "ask",     "prompt", "skip", "use",
                                           "enable", "disable", "allow",  "show", NULL};

/* In lower case, without numbers and a plural's s: "--apiKeys2" gives "api" and "key". */
static GStrv split_name(const char *name, size_t length)
{
    const size_t first = length - MIN(length, MAX_NAME_LENGTH);
    g_autoptr(GString) words = g_string_new(NULL);
    for (size_t i = first; i < length; i++) {
        if (!g_ascii_isalpha(name[i]))
            continue;
        const bool starts =
            i > first && (!g_ascii_isalpha(name[i - 1]) ||
                          (g_ascii_islower(name[i - 1]) && g_ascii_isupper(name[i])));
        if (starts && words->len > 0)
            g_string_append_c(words, ' ');
        const bool plural = g_ascii_tolower(name[i]) == 's' && !starts && i > first &&
                            g_ascii_tolower(name[i - 1]) != 's' &&
                            (i + 1 == length || !g_ascii_isalpha(name[i + 1]));
        if (!plural)
            g_string_append_c(words, g_ascii_tolower(name[i]));
    }
    return g_strsplit(words->str, " ", 0);
}

static bool ends_in_any(const char *word, const char *const *endings)
{
    for (; *endings != NULL; endings++)
        if (g_str_has_suffix(word, *endings))
            return true;
    return false;
}

static bool has_secret_word(char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        const bool has_kinds = strcmp(word, "key") == 0 || strcmp(word, "token") == 0;
        if (g_strv_contains(lookalikes, word) ||
            (has_kinds && i > 0 && g_strv_contains(harmless_kinds, words[i - 1])))
            continue;
        if (ends_in_any(word, secret_anywhere) ||
            (i + 1 == count &&
             (ends_in_any(word, secret_at_end) || g_strv_contains(secret_whole_words, word))))
            return true;
    }
    return false;
}

bool name_is_secret(const char *name, size_t length)
{
    g_auto(GStrv) words = split_name(name, length);
    const size_t count = g_strv_length(words);
    if (count == 0 || g_strv_contains(attributes, words[count - 1]))
        return false;
    /* Capitals do not always start a word, as in "PassWord". */
    g_autofree char *joined = g_strjoinv("", words);
    return has_secret_word(words, count) || strstr(joined, "password") != NULL;
}

bool name_is_switch(const char *name, size_t length)
{
    g_auto(GStrv) words = split_name(name, length);
    return words[0] != NULL && g_strv_contains(switch_verbs, words[0]);
}

static bool starts_with(const char *text, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

bool word_is_token(const char *word, size_t length)
{
    /* GitHub, GitLab, Slack, Stripe, OpenAI and its like, Vault, Google, and any JWT. */
    static const char *const prefixes[] = {"ghp_",   "gho_",  "ghs_",  "github_pat_",
                                           "glpat-", "xoxb-", "xoxp-", "sk_live_",
                                           "sk-",    "hvs.",  "AIza",  "eyJ"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && length >= MIN_TOKEN_LENGTH; i++)
        if (starts_with(word, length, prefixes[i]))
            return true;
    return false;
}

const char *program_secret_options(const char *program, size_t length)
{
    static const struct {
        const char *name;
        bool is_prefix;
        const char *letters;
    } programs[] = {
        {"mysql", true, "p"},
        {"mariadb", true, "p"},
        {"mongo", true, "p:"},
        {"redis-", true, "a:"},
        {"valkey-", true, "a:"},
        {"cqlsh", false, "p:"},
        {"sqlcmd", false, "P:"},
        {"bcp", false, "P:"},
        {"curl", false, "u:U:b:"},
        {"sshpass", false, "p:"},
        {"ssh", false, ""}, /* clears the options of sshpass, since its own -p is a port */
        {"ssh-keygen", false, "N:P:"},
        {"login", false, "p:"}, /* of docker, podman, helm, oc and az */
        {"ldap", true, "w:"},
        {"smbclient", false, "U:"},
        {"ipmitool", false, "P:"},
        {"mosquitto_", true, "P:"},
        {"snmp", true, "c:A:X:"},
        {"useradd", false, "p:"},
        {"usermod", false, "p:"},
        {"zip", false, "P:"},
        {"unzip", false, "P:"},
        {"7z", true, "p"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        if (starts_with(program, length, programs[i].name) &&
            (programs[i].is_prefix || length == strlen(programs[i].name)))
            return programs[i].letters;
    return NULL;
}
