#include "drilltop/report/events.h"

#include "document.h"

void report_events(const Output *output, const EventInfo *events, size_t count)
{
    static const Column columns[] = {
        {.key = "name"},           {NULL, "event", true},
        {.key = "mask_of"},        {.key = "opens"},
        {"support", "here", true}, {"origin", "from", true},
        {.key = "encoding"},       {"description", "description", true},
    };
    static const char *const supports[] = {
        [EVENT_UNSUPPORTED] = "unsupported",
        [EVENT_DENIED] = "denied",
        [EVENT_COUNTS] = "counts",
        [EVENT_SAMPLES] = "samples",
    };
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    table_begin(document, "events", columns, G_N_ELEMENTS(columns));
    bool denied = false;
    for (const EventInfo *event = events; event < events + count; event++) {
        g_autofree char *shown = event->mask_of != NULL
                                     ? g_strconcat("  ", event->name + strlen(event->mask_of), NULL)
                                     : g_strdup(event->name);
        table_row(document,
                  (Cell[]){cell_text(event->name), cell_text(shown), cell_text(event->mask_of),
                           cell_flag(event->support >= EVENT_COUNTS),
                           cell_text(supports[event->support]), cell_text(event->origin),
                           cell_text(event->encoding), cell_text(event->description)});
        denied |= event->support == EVENT_DENIED;
    }
    table_end(document);
    if (denied)
        document_line(document, "To try the denied ones: sudo drilltop events");
}

static char *join(char **list)
{
    return list != NULL ? g_strjoinv(", ", list) : NULL;
}

void report_event_sets(const Output *output, const EventSet *sets, size_t count)
{
    static const Column columns[] = {
        {.key = "name"},   {.key = "built_in"}, {.key = "description"},
        {.key = "events"}, {.key = "charts"},
    };
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    table_begin(document, "profiles", columns, G_N_ELEMENTS(columns));
    for (const EventSet *set = sets; set < sets + count; set++) {
        g_autofree char *events = join(set->events);
        g_autofree char *charts = join(set->charts);
        if (output->format != FORMAT_TEXT) {
            table_row(document,
                      (Cell[]){cell_text(set->name), cell_flag(set->built_in),
                               cell_text(set->description), cell_text(events), cell_text(charts)});
            continue;
        }
        /* The lists are too long to stand side by side. */
        document_printf(document, "%s%s: %s", set->name, set->built_in ? "" : " (yours)",
                        set->description != NULL ? set->description : "no description");
        document_printf(document, "    events  %s", events != NULL ? events : "the usual");
        document_printf(document, "    charts  %s", charts != NULL ? charts : "the usual");
    }
    table_end(document);
}
