/* The labels that tell one machine's exports from another's. */
#include "drilltop/base/error.h"
#include "drilltop/base/text.h"
#include "drilltop/report/export.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* Those that the formats give to single series and samples. */
static const char *const own_keys[] = {"cgroup", "chip",    "cpu",    "device", "duplicate",
                                       "pid",    "process", "sensor", "thread", "interface",
                                       "tid",    "unit",    NULL};

char *export_identifier(const char *raw)
{
    return g_strcanon(g_strdup(raw), NAME_CHARACTERS, '_');
}

static void label_clear(void *element)
{
    ExportLabel *label = element;
    g_free(label->key);
    g_free(label->value);
}

static void add_label(GArray *labels, const char *key, const char *raw)
{
    if (raw[0] == '\0')
        return;
    const ExportLabel label = {g_strdup(key), text_safe(raw, false)};
    g_array_append_val(labels, label);
}

static bool add_pair(GArray *labels, GHashTable *keys, const char *pair, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(pair, "=", 2);
    if (g_strv_length(parts) != 2)
        return error_set(error, ERROR_USAGE, "--label %s has no value; write KEY=VALUE", pair);
    const char *key = g_strstrip(parts[0]);
    if (key[0] == '\0' || key[strspn(key, NAME_CHARACTERS)] != '\0' || g_ascii_isdigit(key[0]) ||
        g_str_has_prefix(key, "__"))
        return error_set(error, ERROR_USAGE,
                         "--label: '%s' is no key; use letters, digits and _, and start with "
                         "neither a digit nor __",
                         key);
    if (g_strv_contains(own_keys, key))
        return error_set(error, ERROR_USAGE, "--label: drilltop sets '%s'; choose another key",
                         key);
    if (!g_hash_table_add(keys, g_strdup(key)))
        return error_set(error, ERROR_USAGE, "--label: '%s' is given twice", key);
    if (g_hash_table_size(keys) > EXPORT_MAX_LABELS || strlen(pair) > EXPORT_MAX_LABEL_BYTES)
        return error_set(error, ERROR_USAGE, "--label: give at most %d, of up to %d bytes each",
                         EXPORT_MAX_LABELS, EXPORT_MAX_LABEL_BYTES);
    add_label(labels, key, g_strstrip(parts[1]));
    return true;
}

GArray *export_labels(const char *const *pairs, const char *host, GError **error)
{
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(ExportLabel));
    g_array_set_clear_func(labels, label_clear);
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; pairs != NULL && *pairs != NULL; pairs++)
        if (!add_pair(labels, keys, *pairs, error))
            return NULL;
    if (!g_hash_table_contains(keys, "host"))
        add_label(labels, "host", host);
    return g_steal_pointer(&labels);
}
