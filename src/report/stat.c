/* `stat`: a command's event counts. */
#include <math.h>

#include "document.h"
#include "drilltop/query/ratio.h"
#include "drilltop/report/events.h"

static const char *status_of(const EventCount *count)
{
    return count->support == EVENT_UNSUPPORTED ? "unsupported"
           : count->support == EVENT_DENIED    ? "denied"
           : isnan(count->count)               ? "not counted"
                                               : "counted";
}

/* What helps to read a count: its ratio to another, or else to the time that passed. */
static double derive(const CommandUsage *measured, size_t index, const RatioTerm *terms,
                     Ratio *ratio)
{
    const EventCount *count = &measured->counts[index];
    if (ratio_find(terms, measured->count, index, ratio))
        return ratio->factor * measured->counts[ratio->above].count /
               measured->counts[ratio->below].count;
    const bool clock = count->unit == UNIT_NANOSECONDS;
    *ratio = (Ratio){.name = clock ? "CPUs" : "/s", .unit = UNIT_COUNT};
    return count->count / (double)measured->elapsed_ns * (clock ? 1 : (double)NS_PER_S);
}

static char *remark_on(const EventCount *count)
{
    GString *remark = g_string_new(count->user_only ? "user mode only" : "");
    if (count->running_share > 0 && count->running_share < 0.995)
        g_string_append_printf(remark, "%sscaled from %.0f%% of the time",
                               remark->len > 0 ? "; " : "", count->running_share * 100);
    return g_string_free(remark, false);
}

static void put_count(Document *document, const CommandUsage *measured, size_t index,
                      const RatioTerm *terms, bool ascii)
{
    const EventCount *count = &measured->counts[index];
    const bool counted = !isnan(count->count);
    Cell value = counted ? cell_count((uint64_t)(count->count + 0.5)) : NO_CELL;
    if (counted && count->unit == UNIT_NANOSECONDS)
        value.shown = unit_format(count->unit, count->count, ascii);
    Ratio ratio;
    const double derived = derive(measured, index, terms, &ratio);
    const bool has_ratio = isfinite(derived);
    const ShortText shown = unit_format(ratio.unit, derived, ascii);
    g_autofree char *remark = remark_on(count);
    const Cell cells[] = {
        counted ? value : cell_text(status_of(count)),
        cell_text(count->name),
        value,
        cell_text(unit_name(count->unit)),
        cell_text(status_of(count)),
        cell_flag(count->user_only),
        counted ? cell_real(count->running_share * 100, (ShortText){""}) : NO_CELL,
        cell_real(derived, shown),
        cell_text(has_ratio ? ratio.name : NULL),
        cell_text(has_ratio ? shown.text : ""),
        cell_text(has_ratio ? ratio.name : ""),
        cell_text(remark),
    };
    table_row(document, cells);
}

static void put_advice(Document *document, const CommandUsage *measured)
{
    bool unsupported = false;
    bool denied = false;
    bool starved = false;
    for (const EventCount *count = measured->counts; count < measured->counts + measured->count;
         count++) {
        unsupported |= count->support == EVENT_UNSUPPORTED;
        denied |= count->support == EVENT_DENIED || count->user_only;
        starved |= count->support == EVENT_COUNTS && isnan(count->count);
    }
    if (unsupported || denied || starved)
        document_line(document, "");
    if (unsupported)
        document_line(document, "unsupported: this CPU or VM cannot count it for a command; see "
                                "drilltop events");
    if (denied)
        document_line(document, "Privilege is lacking; to count all: sudo sysctl "
                                "kernel.perf_event_paranoid=1");
    if (starved)
        document_line(document, "not counted: it had no turn on a counter; count fewer events");
}

void report_stat(const Output *output, const CommandUsage *measured)
{
    static const Column columns[] = {
        {.title = "count"},         {"name", "event", true},
        {.key = "count"},           {.key = "unit"},
        {.key = "status"},          {.key = "user_only"},
        {.key = "running_percent"}, {.key = "ratio"},
        {.key = "ratio_name"},      {.title = "ratio"},
        {NULL, "", true},           {NULL, "", true},
    };
    g_autoptr(Document) document = document_begin(output, DOCUMENT_FACTS);
    document_fact(document, "command", "command", cell_text(measured->command));
    document_fact(document, "status", "status", cell_id((uint64_t)measured->status));
    document_fact(document, "elapsed_s", "elapsed", cell_duration(measured->elapsed_ns));
    document_fact(document, "user_s", "user", cell_duration(measured->user_ns));
    document_fact(document, "system_s", "system", cell_duration(measured->system_ns));

    g_autofree RatioTerm *terms = g_new(RatioTerm, measured->count);
    for (size_t i = 0; i < measured->count; i++)
        terms[i] = (RatioTerm){isnan(measured->counts[i].count) ? "" : measured->counts[i].name,
                               measured->counts[i].unit};
    table_begin(document, "events", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < measured->count; i++)
        put_count(document, measured, i, terms, output->ascii);
    table_end(document);
    put_advice(document, measured);
}
