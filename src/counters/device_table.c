#include "device_table.h"

static void free_device(void *data)
{
    Device *device = data;
    g_free(device->metrics);
    g_free(device);
}

Roster *roster_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_device);
}

void roster_free(Roster *roster)
{
    g_hash_table_unref(roster);
}

void *roster_attend(Roster *roster, const char *name, size_t size_bytes)
{
    Device *device = g_hash_table_lookup(roster, name);
    if (device == NULL) {
        device = g_malloc0(size_bytes);
        g_hash_table_insert(roster, g_strdup(name), device);
    }
    device->present = true;
    return device;
}

void roster_sweep(Roster *roster)
{
    GHashTableIter iter;
    void *value;
    g_hash_table_iter_init(&iter, roster);
    while (g_hash_table_iter_next(&iter, NULL, &value)) {
        Device *device = value;
        if (device->present)
            device->present = false;
        else
            g_hash_table_iter_remove(&iter);
    }
}
