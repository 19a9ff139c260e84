/* The layout is that of tools/perf/util/trace-event-info.c in Linux. */
#include "tracepoints.h"

#define MAGIC "\027\010Dtracing"
#define MAX_NAME_BYTES 512

/* A copy of the event's file "format" in tracefs, which starts "name: sched_switch\nID: 316\n". */
static void read_format(Cursor format, const char *system, GHashTable *names)
{
    g_autofree char *head =
        g_strndup((const char *)format.at, MIN(cursor_left(&format), MAX_NAME_BYTES));
    char *id = strstr(head, "\nID: ");
    if (id == NULL || !g_str_has_prefix(head, "name: "))
        return;
    *id = '\0';
    void *key = GSIZE_TO_POINTER(g_ascii_strtoull(id + strlen("\nID: "), NULL, 10));
    if (g_hash_table_contains(names, key))
        g_hash_table_insert(
            names, key,
            g_strdup_printf("%.*s:%s", MAX_NAME_BYTES - 1, system, head + strlen("name: ")));
}

static void read_system(Cursor *data, const char *system, GHashTable *names)
{
    for (uint32_t left = cursor_u32(data); left > 0 && !data->failed; left--)
        read_format(cursor_slice(data, cursor_u64(data)), system, names);
}

static void read_names(Cursor data, GHashTable *names)
{
    const uint8_t *magic = cursor_take(&data, strlen(MAGIC));
    if (magic == NULL || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
        return;
    cursor_string(&data);  /* the version */
    cursor_take(&data, 6); /* the byte order, and the sizes of a long and of a page */
    for (int i = 0; i < 2; i++) {
        cursor_string(&data); /* "header_page", then "header_event" */
        cursor_take(&data, cursor_u64(&data));
    }
    read_system(&data, "ftrace", names);
    for (uint32_t left = cursor_u32(&data); left > 0 && !data.failed; left--)
        read_system(&data, cursor_string(&data), names);
}

static bool needs_name(const PerfEvent *event)
{
    return event->name == NULL && event->source.attr.type == PERF_TYPE_TRACEPOINT;
}

void tracepoints_name_events(Events *events, Cursor tracing_data)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    PerfEvent *event;
    for (uint32_t i = 0; (event = events_at(events, i)) != NULL; i++)
        if (needs_name(event))
            g_hash_table_insert(names, GSIZE_TO_POINTER(event->source.attr.config), NULL);
    read_names(tracing_data, names);
    for (uint32_t i = 0; (event = events_at(events, i)) != NULL; i++)
        if (needs_name(event))
            event->name =
                g_strdup(g_hash_table_lookup(names, GSIZE_TO_POINTER(event->source.attr.config)));
}
