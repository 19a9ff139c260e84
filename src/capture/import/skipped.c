#include "skipped.h"

#include <inttypes.h>

#include "records.h"

/* Newer than the oldest headers that we build with. */
#define RECORD_AUX_OUTPUT_HW_ID 21
#define RECORD_CALLCHAIN_DEFERRED 22

#define MAX_LISTED_EVENTS 4

static const struct {
    const char *what;
    const char *item;
} KINDS[SKIPPED_KINDS] = {
    [SKIPPED_MALFORMED] = {"Malformed records are left out", "record"},
    [SKIPPED_SECTIONS] = {"Parts of perf's header, such as build ids and event names, are cut off "
                          "or damaged",
                          "section"},
    [SKIPPED_AUX_TRACE] = {"AUX trace (Intel PT, Arm SPE, CoreSight) is not imported; perf inject "
                           "--itrace turns it into samples",
                           "record"},
    [SKIPPED_SWITCHES] = {"Context switch records are not imported", "record"},
    [SKIPPED_COUNTS] = {"Counter totals from perf stat record or perf record -s are not imported",
                        "record"},
    [SKIPPED_DEFERRED_STACKS] = {"Deferred user callchains are not imported", "record"},
    [SKIPPED_GUEST] = {"A guest's addresses are not imported; its samples count for the thread "
                       "that ran it",
                       "sample"},
    [SKIPPED_TIME] = {"Samples without a time are placed at the last time known; perf record -T "
                      "keeps times",
                      "sample"},
    [SKIPPED_ORDER] = {"Some records were too far out of order to sort, so samples near them may "
                       "lack their process or module",
                       "record"},
    [SKIPPED_MAPPINGS] = {"Past the limit of 131,072 mappings in a process or 8,388,608 in all, a "
                          "process's mappings are forgotten and its addresses show as unknown",
                          "time"},
    [SKIPPED_READINGS] =
        {"Past the limit of 2,097,152 counters, one for each event and thread, the "
         "readings of others are left out",
         "reading"},
};

static const struct {
    uint64_t fields;
    const char *what;
} FIELDS[] = {
    {PERF_SAMPLE_BRANCH_STACK, "Branch stacks"},
    {PERF_SAMPLE_RAW, "Tracepoint payloads and other raw data"},
    {PERF_SAMPLE_AUX, "Snippets of AUX trace"},
    {PERF_SAMPLE_REGS_INTR, "Interrupt registers"},
    {PERF_SAMPLE_TRANSACTION, "Transaction flags"},
    {PERF_SAMPLE_PHYS_ADDR, "Physical addresses"},
    {PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE, "Page sizes"},
    {~(((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1), "Sample fields of unknown kinds"},
};

static void note_unknown(SkippedData *skipped, uint32_t type)
{
    skipped->unknown_records++;
    for (uint32_t i = 0; i < skipped->unknown_type_count; i++)
        if (skipped->unknown_types[i] == type)
            return;
    if (skipped->unknown_type_count < SKIPPED_MAX_TYPES)
        skipped->unknown_types[skipped->unknown_type_count++] = type;
}

void skipped_note(SkippedData *skipped, const struct perf_event_header *header)
{
    const uint32_t type = header->type;
    const uint16_t mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (type == PERF_RECORD_SAMPLE)
        skipped->counts[SKIPPED_GUEST] +=
            mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    else if (type == TOOL_AUXTRACE)
        skipped->counts[SKIPPED_AUX_TRACE]++;
    else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
        skipped->counts[SKIPPED_SWITCHES]++;
    else if (type == PERF_RECORD_READ || type == TOOL_STAT)
        skipped->counts[SKIPPED_COUNTS]++;
    else if (type == RECORD_CALLCHAIN_DEFERRED)
        skipped->counts[SKIPPED_DEFERRED_STACKS]++;
    else if (type == 0 || type > TOOL_LAST_KNOWN ||
             (type > RECORD_AUX_OUTPUT_HW_ID && type < TOOL_ATTR))
        note_unknown(skipped, type);
}

static char *describe_count(const char *what, uint64_t count, const char *item)
{
    return g_strdup_printf("%s (%s %s%s).", what, unit_format_exact(count).text, item,
                           count == 1 ? "" : "s");
}

static char *describe_unknown(const SkippedData *skipped)
{
    g_autoptr(GString) what = g_string_new("Records of unknown type");
    for (uint32_t i = 0; i < skipped->unknown_type_count; i++)
        g_string_append_printf(what, "%s %" PRIu32, i > 0 ? "," : "", skipped->unknown_types[i]);
    g_string_append(what, " are left out");
    return describe_count(what->str, skipped->unknown_records, "record");
}

/* Names the sampled events that have any of `fields`; for none, those that got no profile. */
static void describe_events(GPtrArray *texts, const Events *events, uint64_t fields,
                            const char *what)
{
    g_autoptr(GString) names = g_string_new(NULL);
    uint32_t count = 0;
    const PerfEvent *event;
    for (uint32_t i = 0; (event = events_at(events, i)) != NULL; i++) {
        const bool listed = fields != 0 ? (event->source.attr.sample_type & fields) != 0
                                        : event->source.profile == SOURCE_SIDE_BAND;
        if (listed && event->samples > 0 && count++ < MAX_LISTED_EVENTS)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", event->name);
    }
    if (count > MAX_LISTED_EVENTS)
        g_string_append_printf(names, " and %" PRIu32 " more", count - MAX_LISTED_EVENTS);
    if (count > 0)
        g_ptr_array_add(texts, g_strdup_printf("%s are not imported (%s).", what, names->str));
}

GPtrArray *skipped_describe(const SkippedData *skipped, const Events *events)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    if (skipped->early_end != NULL)
        g_ptr_array_add(texts, g_strdup_printf("The perf.data file %s.", skipped->early_end));
    for (size_t kind = 0; kind < SKIPPED_KINDS; kind++)
        if (skipped->counts[kind] > 0)
            g_ptr_array_add(
                texts, describe_count(KINDS[kind].what, skipped->counts[kind], KINDS[kind].item));
    if (skipped->unknown_records > 0)
        g_ptr_array_add(texts, describe_unknown(skipped));
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        describe_events(texts, events, FIELDS[i].fields, FIELDS[i].what);
    describe_events(texts, events, 0, "Events past the first " G_STRINGIFY(WRITER_MAX_PROFILES));
    return texts;
}
