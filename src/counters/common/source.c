#include "source.h"

#include <errno.h>
#include <string.h>

static void free_device(void *device)
{
    g_free(((Device *)device)->metrics);
    g_free(device);
}

SourceContext source_context(const MetricSource *source, uint64_t interval_ns,
                             struct CpuCounts *cpu_counts)
{
    return (SourceContext){source,
                           interval_ns,
                           cpu_counts,
                           .devices =
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_device),
                           .readings = g_array_new(false, false, sizeof(Reading)),
                           .notices = g_ptr_array_new_with_free_func(g_free)};
}

bool source_open(SourceContext *context)
{
    const MetricSource *source = context->source;
    if (source->path != NULL && (context->file = procfile_open(source->path)) == NULL) {
        source_unreadable(context, source->path, errno);
        return false;
    }
    if (source->templates != NULL)
        context->metrics =
            source_make_metrics(context, source->templates, source->template_count, NULL);
    context->state = g_malloc0(source->state_bytes);
    context->present = source->open == NULL || source->open(context);
    return context->present;
}

void source_poll(SourceContext *context, uint64_t now_ns)
{
    context->now_ns = now_ns;
    g_array_set_size(context->readings, 0);
    if (context->file != NULL && (context->text = procfile_read(context->file)) == NULL)
        source_unreadable(context, context->source->path, errno);
    else
        context->source->poll(context);
}

void source_close(SourceContext *context)
{
    if (context->present && context->source->close != NULL)
        context->source->close(context);
    g_clear_pointer(&context->file, procfile_close);
    g_free(context->state);
    g_free(context->metrics);
    g_hash_table_unref(context->devices);
    g_array_unref(context->readings);
    g_ptr_array_unref(context->notices);
}

void *source_device(SourceContext *context, const char *name, size_t size_bytes)
{
    Device *device = g_hash_table_lookup(context->devices, name);
    if (device == NULL) {
        device = g_malloc0(size_bytes);
        g_hash_table_insert(context->devices, g_strdup(name), device);
    }
    device->seen = true;
    return device;
}

static gboolean take_unseen(G_GNUC_UNUSED void *name, void *value, G_GNUC_UNUSED void *user)
{
    Device *device = value;
    const bool unseen = !device->seen;
    device->seen = false;
    return unseen;
}

void source_forget_unseen(SourceContext *context)
{
    g_hash_table_foreach_remove(context->devices, take_unseen, NULL);
}

static void append_filled(GString *texts, const char *pattern, const char *device)
{
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '*' && device != NULL)
            g_string_append(texts, device);
        else
            g_string_append_c(texts, *pattern);
    }
    g_string_append_c(texts, '\0');
}

static uint8_t decimals_for(const MetricTemplate *spec, uint64_t interval_ns)
{
    uint8_t decimals = spec->decimals;
    if (spec->unit == UNIT_PER_SECOND)
        for (uint64_t ns = NS_PER_S; ns < interval_ns && decimals < METRIC_MAX_DECIMALS; ns *= 10)
            decimals++;
    return decimals;
}

Metric *source_make_metrics(const SourceContext *context, const MetricTemplate *templates,
                            size_t count, const char *device)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        append_filled(texts, templates[i].name, device);
        append_filled(texts, templates[i].title, device);
    }

    Metric *metrics = g_malloc(count * sizeof *metrics + texts->len);
    const char *name = memcpy(metrics + count, texts->str, texts->len);
    for (size_t i = 0; i < count; i++) {
        const char *title = name + strlen(name) + 1;
        metrics[i] = (Metric){
            .name = name,
            .title = title,
            .profile = templates[i].profile,
            .unit = templates[i].unit,
            .decimals = decimals_for(&templates[i], context->interval_ns),
        };
        name = title + strlen(title) + 1;
    }
    return metrics;
}

void source_add(SourceContext *context, const Metric *metrics, const double *values, size_t count)
{
    const guint first = context->readings->len;
    g_array_set_size(context->readings, first + (guint)count);
    for (size_t i = 0; i < count; i++)
        g_array_index(context->readings, Reading, first + i) = (Reading){&metrics[i], values[i]};
}

void source_notice(SourceContext *context, bool warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    for (guint i = 0; i < context->notices->len; i++)
        if (strcmp(((const Notice *)context->notices->pdata[i])->text, text) == 0)
            return;
    const size_t size = strlen(text) + 1;
    Notice *notice = g_malloc(sizeof *notice + size);
    *notice = (Notice){memcpy(notice + 1, text, size), warning};
    g_ptr_array_add(context->notices, notice);
}

void source_unreadable(SourceContext *context, const char *path, int errnum)
{
    source_notice(context, true, "Charts from %s are missing: %s", path, g_strerror(errnum));
}
