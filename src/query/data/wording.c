/* The words that the screen and the reports share. */
#include "drilltop/query/data.h"

const char *data_view_name(DataView view)
{
    static const char *const NAMES[DATA_VIEW_COUNT] = {
        "objects", "pages", "lines", "latency", "strides", "working-set", "heat-map"};
    return NAMES[view];
}

char *data_describe_samples(const DataSurvey *survey)
{
    static const char *const ACCESSES[ACCESS_KIND_COUNT] = {"other events", "page faults", "loads",
                                                            "stores"};
    if (survey->total.samples == 0)
        return g_strdup_printf("No sample of %s here has a data address", survey->profile->name);
    GString *text = g_string_new("Addresses of ");
    const size_t bare = text->len;
    for (AccessKind kind = 0; kind < ACCESS_KIND_COUNT; kind++)
        if (survey->kinds[kind] > 0)
            g_string_append_printf(text, "%s%s", text->len > bare ? " and " : "", ACCESSES[kind]);
    g_string_append_printf(text, ": %s sample%s", unit_format_exact(survey->total.samples).text,
                           survey->total.samples == 1 ? "" : "s");
    if (survey->total.weight != survey->total.samples)
        g_string_append_printf(
            text, " for %s",
            unit_format(survey->profile->unit, (double)survey->total.weight, true).text);
    if (survey->addressless > 0)
        g_string_append_printf(text, "; %s more have none",
                               unit_format_exact(survey->addressless).text);
    g_string_append_printf(text, " (%s)", survey->profile->name);
    return g_string_free(text, false);
}

static const char *limits_of_faults(DataView view)
{
    switch (view) {
    case DATA_LATENCY:
        return "Page faults have no latency or cache level. Where the CPU has PEBS or IBS, record "
               "with -e mem-loads.";
    case DATA_STRIDES:
        return "Faults show only steps of whole pages: any stride up to a page looks like one "
               "page. Between thinned samples the stride is inferred from their weights.";
    case DATA_WORKING_SET:
        return "Faults show memory as it is first touched, not while it is in use.";
    default:
        return "A fault is a page's first touch, not each use; -e mem-loads samples those.";
    }
}

static const char *limits_of_accesses(const DataSurvey *survey)
{
    switch (survey->view) {
    case DATA_LATENCY:
        return survey->total.timed_weight == 0
                   ? "These samples have no latency: most CPUs measure it only for loads."
                   : "Latency is in cycles. Loads overlap, so it is not time lost.";
    case DATA_STRIDES:
        return "Many accesses pass between two samples, so the stride itself is not seen: only the "
               "direction, and a size that divides every step, as the stride of an array does.";
    case DATA_WORKING_SET:
        return "Only sampled addresses are seen, so this is a lower bound; it is close only where "
               "there are many more samples than pages.";
    default:
        return "Shares are estimates: a row of few samples says little.";
    }
}

char *data_describe_limits(const DataSurvey *survey)
{
    if (survey->kinds[ACCESS_FAULT] == 0)
        return g_strdup(limits_of_accesses(survey));
    const char *thinning = "";
    if (survey->total.weight > survey->total.samples && survey->view == DATA_WORKING_SET)
        thinning = " Samples were thinned: the pages seen are a lower bound, and the estimate "
                   "takes each fault left out for another page.";
    else if (survey->total.weight > survey->total.samples &&
             (survey->view == DATA_PAGES || survey->view == DATA_LINES))
        thinning = " Samples were thinned: each stands for faults on other pages too.";
    return g_strconcat(limits_of_faults(survey->view), thinning, NULL);
}
