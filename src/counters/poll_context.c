#include "poll_context.h"

#include <string.h>

static void append_filled(GString *texts, const char *form, const char *device)
{
    for (; *form != '\0'; form++) {
        if (*form == '*' && device != NULL)
            g_string_append(texts, device);
        else
            g_string_append_c(texts, *form);
    }
    g_string_append_c(texts, '\0');
}

static uint8_t decimals_for(const MetricForm *form, uint64_t interval_ns)
{
    uint8_t decimals = form->decimals;
    if (form->unit == UNIT_PER_SECOND)
        for (uint64_t ns = NS_PER_S; ns < interval_ns && decimals < METRIC_MAX_DECIMALS; ns *= 10)
            decimals++;
    return decimals;
}

Metric *sheet_make_metrics(const Sheet *sheet, const MetricForm *forms, size_t count,
                           const char *device)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        append_filled(texts, forms[i].name, device);
        append_filled(texts, forms[i].title, device);
    }

    Metric *metrics = g_malloc(count * sizeof *metrics + texts->len);
    const char *name = memcpy(metrics + count, texts->str, texts->len);
    for (size_t i = 0; i < count; i++) {
        const char *title = name + strlen(name) + 1;
        metrics[i] = (Metric){
            .name = name,
            .title = title,
            .profile = forms[i].profile,
            .unit = forms[i].unit,
            .decimals = decimals_for(&forms[i], sheet->interval_ns),
        };
        name = title + strlen(title) + 1;
    }
    return metrics;
}

void sheet_add(Sheet *sheet, const Metric *metrics, const double *values, size_t count)
{
    const guint first = sheet->readings->len;
    g_array_set_size(sheet->readings, first + (guint)count);
    for (size_t i = 0; i < count; i++)
        g_array_index(sheet->readings, Reading, first + i) = (Reading){&metrics[i], values[i]};
}

void sheet_notice(Sheet *sheet, bool warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    for (guint i = 0; i < sheet->notices->len; i++)
        if (strcmp(((const Notice *)sheet->notices->pdata[i])->text, text) == 0)
            return;
    const size_t size = strlen(text) + 1;
    Notice *notice = g_malloc(sizeof *notice + size);
    *notice = (Notice){memcpy(notice + 1, text, size), warning};
    g_ptr_array_add(sheet->notices, notice);
}

void sheet_unreadable(Sheet *sheet, const char *path, int errnum)
{
    sheet_notice(sheet, true, "Charts from %s are missing: %s", path, g_strerror(errnum));
}
