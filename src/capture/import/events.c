#include "events.h"

#include <inttypes.h>

#include "drilltop/sampler/event.h"
#include "drilltop/sampler/profiles.h"

#define MAX_EVENTS 16384
/* perf holds a descriptor for each, and the kernel's usual ceiling on those is half of this. */
#define MAX_IDS (1 << 21)

static void free_event(void *event)
{
    g_free(((PerfEvent *)event)->name);
    g_free(event);
}

void events_init(Events *events)
{
    *events = (Events){
        .all = g_ptr_array_new_with_free_func(free_event),
        .bare.profile = SOURCE_SIDE_BAND,
    };
}

void events_clear(Events *events)
{
    for (uint32_t i = 0; i < events->profile_count; i++)
        g_free((char *)events->profiles[i].name);
    g_ptr_array_unref(events->all);
    idmap_clear(&events->by_id);
}

const char *events_excess(const Events *events, Cursor ids)
{
    if (events->all->len == MAX_EVENTS)
        return "more than 16,384 events";
    if (events->by_id.count + cursor_left(&ids) / sizeof(uint64_t) > MAX_IDS)
        return "more than 2,097,152 ids of events";
    return NULL;
}

bool events_add(Events *events, Cursor attr, Cursor ids)
{
    if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
        return false;
    PerfEvent *event = g_new0(PerfEvent, 1);
    event->source = (RecordSource){.profile = SOURCE_SIDE_BAND, .thinning = 1};
    memcpy(&event->source.attr, attr.at, MIN(cursor_left(&attr), sizeof event->source.attr));
    g_ptr_array_add(events->all, event);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        idmap_intern(&events->by_id, cursor_u64(&ids), 0, events->all->len);
    return true;
}

PerfEvent *events_at(const Events *events, uint32_t index)
{
    return index < events->all->len ? events->all->pdata[index] : NULL;
}

PerfEvent *events_find(const Events *events, uint64_t id)
{
    return events_at(events, idmap_find(&events->by_id, id, 0) - 1);
}

/* perf sees to it that all events have their id in the same place. 0 where there is none. */
static uint64_t peek_id(const struct perf_event_attr *attr, const struct perf_event_header *header)
{
    const uint64_t fields = attr->sample_type;
    const bool is_sample = header->type == PERF_RECORD_SAMPLE;
    if (!(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
        !(is_sample || attr->sample_id_all))
        return 0;
    const uint64_t between =
        is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                  : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const size_t words =
        fields & PERF_SAMPLE_IDENTIFIER ? 0 : (size_t)__builtin_popcountll(fields & between);
    const size_t distance_bytes = (words + 1) * sizeof(uint64_t);
    Cursor cursor = cursor_over(header, header->size);
    cursor_take(&cursor, is_sample ? distance_bytes : header->size - distance_bytes);
    return cursor_u64(&cursor);
}

RecordSource *events_decode(Events *events, const struct perf_event_header *header, Record *record)
{
    PerfEvent *event = events_at(events, 0);
    if (event == NULL)
        return NULL;
    const bool is_sample = header->type == PERF_RECORD_SAMPLE;
    const uint64_t id = events->all->len > 1 ? peek_id(&event->source.attr, header) : 0;
    PerfEvent *named = events_find(events, id);
    if (named != NULL)
        event = named;
    else if (id != 0 && is_sample)
        return NULL;
    if (record_decode(&event->source.attr, header, header->size, record))
        return &event->source;
    return !is_sample && record_decode(&events->bare.attr, header, header->size, record)
               ? &events->bare
               : NULL;
}

bool events_has_readings(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_READ) && (attr->read_format & PERF_FORMAT_GROUP) &&
           (attr->read_format & PERF_FORMAT_ID);
}

PerfEvent *events_reading(const Events *events, const SampleRecord *sample, size_t index,
                          uint64_t *id, uint64_t *value)
{
    *value = sample->readings[index * sample->reading_words];
    *id = sample->readings[index * sample->reading_words + 1];
    return events_find(events, *id);
}

static bool is_dummy(const PerfEvent *event)
{
    const struct perf_event_attr *attr = &event->source.attr;
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* Arm's PMUs, and others whose events come from sysfs, tell cycles only by name. */
static Unit unit_of(const PerfEvent *event)
{
    const bool is_cycles = g_regex_match_simple("^([^/]+/)?(cpu[-_])?cycles([/:,]|$)", event->name,
                                                (GRegexCompileFlags)0, (GRegexMatchFlags)0);
    return is_cycles ? UNIT_CYCLES : event_unit(&event->source.attr);
}

static bool is_taken(const Events *events, const char *name)
{
    for (uint32_t i = 0; i < events->profile_count; i++)
        if (strcmp(events->profiles[i].name, name) == 0)
            return true;
    return false;
}

static void add_profile(Events *events, PerfEvent *event, const char *wanted)
{
    if (event->source.profile != SOURCE_SIDE_BAND || events->profile_count == WRITER_MAX_PROFILES)
        return;
    char *name = g_strdup(wanted);
    for (uint32_t copy = 2; is_taken(events, name); copy++) {
        g_free(name);
        name = g_strdup_printf("%s#%" PRIu32, wanted, copy);
    }
    const struct perf_event_attr *attr = &event->source.attr;
    event->source.profile = events->profile_count;
    events->profiles[events->profile_count++] = (Profile){
        .name = name,
        .source = event->name,
        .unit = unit_of(event),
        .frequency_hz = attr->freq ? (uint32_t)attr->sample_freq : 0,
        .exact = !attr->freq && attr->sample_period == 1,
    };
    profile_describe_event(&events->profiles[event->source.profile], attr);
}

/*
 * Events with samples go first, so that one is the default and none loses its place to an empty
 * one.
 */
void events_choose_profiles(Events *events)
{
    PerfEvent *event;
    for (uint32_t i = 0; (event = events_at(events, i)) != NULL; i++) {
        if (event->name == NULL)
            event->name = event_spell(&event->source.attr);
        if (events->profile_count == 0 && event->samples > 0 && unit_of(event) != UNIT_COUNT)
            add_profile(events, event, CPU_PROFILE);
    }
    for (uint32_t i = 0; (event = events_at(events, i)) != NULL; i++)
        if (event->samples > 0)
            add_profile(events, event, event->name);
    for (uint32_t i = 0; (event = events_at(events, i)) != NULL; i++)
        if (!is_dummy(event))
            add_profile(events, event, event->name);
}
