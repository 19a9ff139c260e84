#include "splicer.h"

/* Between runs that the clock puts in the wrong order. */
#define LEAST_GAP_NS NS_PER_S
/* For ids whose descriptors were lost, which must not pass for metrics of the next run. */
#define SPARE_METRIC_IDS 1024

struct Splicer {
    json_t *profiles;         /* the timeline's, by id */
    json_t *profile_units;    /* the unit that each name stands for */
    json_t *metric_units;     /* the same, with the decimals */
    json_t *old_metric_units; /* those that splicer_forget_old_metrics() will drop next; or NULL */

    json_t *head; /* of the latest file; NULL before the first */
    uint32_t run_number;
    Placement placement; /* of the latest run */

    /* How far the timeline reaches, in its own terms. */
    uint64_t end_ns;
    ClockPair clock;
    uint32_t next_segment;
    uint32_t next_metric;
};

static void add_warning(json_t *meta, char *owned_text)
{
    g_autofree char *text = owned_text;
    if (!json_is_array(json_object_get(meta, "notices")))
        json_object_set_new(meta, "notices", json_array());
    json_array_append_new(json_object_get(meta, "notices"),
                          meta_encode_notice(&(Notice){text, true}));
}

/* False where the name already stands for another unit. */
static bool claim_name(json_t *units, const char *name, json_int_t unit)
{
    if (json_object_get(units, name) == NULL)
        json_object_set_new(units, name, json_integer(unit));
    return json_integer_value(json_object_get(units, name)) == unit;
}

static json_int_t metric_unit(const Metric *metric)
{
    return (json_int_t)metric->unit * (METRIC_MAX_DECIMALS + 1) + metric->decimals;
}

Splicer *splicer_new(const json_t *newest_head)
{
    Splicer *splicer = g_new0(Splicer, 1);
    splicer->profiles = json_array();
    splicer->profile_units = json_object();
    splicer->metric_units = json_object();
    const json_t *profiles = json_object_get(newest_head, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const Profile profile = meta_decode_profile(json_array_get(profiles, i));
        claim_name(splicer->profile_units, profile.name, profile.unit);
    }
    const json_t *metrics = json_object_get(newest_head, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const Metric metric = meta_decode_metric(json_array_get(metrics, i));
        claim_name(splicer->metric_units, metric.name, metric_unit(&metric));
    }
    return splicer;
}

void splicer_free(Splicer *splicer)
{
    json_decref(splicer->profiles);
    json_decref(splicer->profile_units);
    json_decref(splicer->metric_units);
    json_decref(splicer->old_metric_units);
    json_decref(splicer->head);
    g_free(splicer);
}

/* Gives the timeline's profile the labels of a file's, and notes the index that each has there. */
static void merge_profile(Splicer *splicer, uint32_t id, const Profile *profile,
                          Placement *placement)
{
    const json_t *known = json_array_get(splicer->profiles, id);
    Profile merged = known != NULL ? meta_decode_profile(known) : *profile;
    profile_merge(&merged, profile);
    memset(placement->labels[id], PROFILE_UNPLACED, sizeof placement->labels[id]);
    for (uint32_t i = 0; profile_label(profile, i) != NULL; i++) {
        const int32_t index =
            profile_find_typed_label(&merged, profile->labels[i].name, profile->labels[i].type);
        if (index >= 0)
            placement->labels[id][i] = (uint8_t)index;
    }
    json_t *encoded = meta_encode_profile(id, &merged);
    if (known != NULL)
        json_array_set_new(splicer->profiles, id, encoded);
    else
        json_array_append_new(splicer->profiles, encoded);
}

/* Cycles cannot be added to nanoseconds, so a profile in another unit gets another name. */
static uint8_t place_profile(Splicer *splicer, Profile profile, json_t *meta, Placement *placement)
{
    g_autofree char *other_name = g_strconcat(profile.name, "@", unit_name(profile.unit), NULL);
    if (!claim_name(splicer->profile_units, profile.name, profile.unit)) {
        add_warning(meta, g_strdup_printf("Some runs measured %s in another unit; their samples "
                                          "are in the profile %s.",
                                          profile.name, other_name));
        profile.name = other_name;
        /* The default, and the names of the parts, stay with the profile that keeps the name. */
        profile.traits &= ~(uint32_t)PROFILE_ON_CPU;
        memset(profile.parts, 0, sizeof profile.parts);
    }
    uint32_t id = 0;
    while (id < json_array_size(splicer->profiles) &&
           strcmp(meta_decode_profile(json_array_get(splicer->profiles, id)).name, profile.name) !=
               0)
        id++;
    if (id == WRITER_MAX_PROFILES) {
        add_warning(meta, g_strdup_printf("The runs have over %d profiles between them; open a "
                                          "single file to see those that are left out.",
                                          WRITER_MAX_PROFILES));
        return PROFILE_UNPLACED;
    }
    merge_profile(splicer, id, &profile, placement);
    return (uint8_t)id;
}

static void place_profiles(Splicer *splicer, json_t *meta, Placement *placement)
{
    const json_t *profiles = json_object_get(meta, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        const uint64_t id = meta_decode_id(profile);
        if (id < WRITER_MAX_PROFILES && placement->profiles[id] == PROFILE_UNPLACED)
            placement->profiles[id] =
                place_profile(splicer, meta_decode_profile(profile), meta, placement);
    }
    json_object_set(meta, "profiles", splicer->profiles);
}

static void place_metrics(Splicer *splicer, json_t *meta, const Placement *placement)
{
    const json_t *metrics = json_object_get(meta, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        json_t *descriptor = json_array_get(metrics, i);
        const Metric metric = meta_decode_metric(descriptor);
        const uint32_t id = placement->first_metric + (uint32_t)meta_decode_id(descriptor);
        splicer->next_metric = MAX(splicer->next_metric, id + 1);
        json_object_set_new(descriptor, "id", json_integer(id));
        json_t *old_unit = json_object_get(splicer->old_metric_units, metric.name);
        if (old_unit != NULL)
            json_object_set(splicer->metric_units, metric.name, old_unit);
        if (!claim_name(splicer->metric_units, metric.name, metric_unit(&metric)))
            json_object_set_new(
                descriptor, "name",
                json_sprintf("%s@%s.%u", metric.name, unit_name(metric.unit), metric.decimals));
    }
}

void splicer_forget_old_metrics(Splicer *splicer)
{
    if (json_object_size(splicer->metric_units) <= MAX_METRICS)
        return;
    json_decref(splicer->old_metric_units);
    splicer->old_metric_units = splicer->metric_units;
    splicer->metric_units = json_object();
}

static void place_clocks(Splicer *splicer, json_t *meta, const Placement *placement)
{
    json_t *clocks = json_object_get(meta, "clocks");
    for (size_t i = 0; i < json_array_size(clocks); i++) {
        ClockPair pair = meta_decode_clock(json_array_get(clocks, i));
        pair.time_ns = placement_time_ns(placement, pair.time_ns);
        json_array_set_new(clocks, i, meta_encode_clock(pair));
        if (pair.time_ns > splicer->clock.time_ns)
            splicer->clock = pair;
    }
}

/* Changes `meta`. */
static Chunk *place_meta(Splicer *splicer, json_t *meta, Placement *placement)
{
    Run run = meta_decode_run(json_object_get(splicer->head, "run"));
    run.start_ns = placement_time_ns(placement, run.start_ns);
    json_object_set_new(meta, "run", meta_encode_run(&run));
    json_object_set_new(meta, META_RUN_NUMBER, json_integer(splicer->run_number));
    place_profiles(splicer, meta, placement);
    place_metrics(splicer, meta, placement);
    place_clocks(splicer, meta, placement);
    return meta_encode_chunk(meta, placement->first_segment);
}

/*
 * Within one boot the monotonic clock is exact, and keeps a process one process. Across boots only
 * the wall clock tells how long the machine was down.
 */
static int64_t choose_shift_ns(const Splicer *splicer, const Run *run, bool same_boot, json_t *head)
{
    if (same_boot && placement_time_ns(&splicer->placement, run->start_ns) >= splicer->end_ns)
        return splicer->placement.shift_ns;
    int64_t gap_ns = run->start_wall_ns - clock_pair_wall_ns(splicer->clock, splicer->end_ns);
    if (gap_ns < 0) {
        gap_ns = LEAST_GAP_NS;
        add_warning(head, g_strdup("The clock was set back between two runs. They are shown in "
                                   "the order they were made, with a gap of one second."));
    }
    const uint64_t start_ns = MIN(splicer->end_ns + (uint64_t)gap_ns, MAX_TIME_NS / 2);
    const int64_t shift_ns = (int64_t)start_ns - (int64_t)run->start_ns;
    /* Samples keep whole microseconds. */
    return shift_ns - shift_ns % (int64_t)NS_PER_US + (int64_t)NS_PER_US;
}

static void begin_run(Splicer *splicer, const Run *run, bool same_boot, json_t *head)
{
    splicer->placement.shift_ns = choose_shift_ns(splicer, run, same_boot, head);
    splicer->placement.first_segment = splicer->next_segment;
    splicer->placement.first_metric = splicer->next_metric + SPARE_METRIC_IDS;
    splicer->next_metric = splicer->placement.first_metric;
    splicer->run_number++;
}

Chunk *splicer_begin_file(Splicer *splicer, const json_t *head, Placement *placement)
{
    g_autoptr(json_t) meta = json_deep_copy(head);
    const Run run = meta_decode_run(json_object_get(head, "run"));
    const Part part = meta_decode_part(json_object_get(head, "part"));
    const Part before = meta_decode_part(json_object_get(splicer->head, "part"));
    const bool same_run = part.run[0] != '\0' && strcmp(part.run, before.run) == 0;
    if (splicer->head != NULL && !same_run)
        begin_run(splicer, &run, part.boot[0] != '\0' && strcmp(part.boot, before.boot) == 0, meta);
    json_decref(splicer->head);
    splicer->head = json_deep_copy(head);

    *placement = splicer->placement;
    memset(placement->profiles, PROFILE_UNPLACED, sizeof placement->profiles);
    splicer->clock = (ClockPair){placement_time_ns(placement, run.start_ns), run.start_wall_ns};
    splicer->end_ns = MAX(splicer->end_ns, splicer->clock.time_ns);
    return place_meta(splicer, meta, placement);
}

Chunk *splicer_pass(Splicer *splicer, Chunk *chunk, Placement *placement)
{
    const ChunkLabel *label = chunk_label(chunk);
    splicer->end_ns = MAX(splicer->end_ns, label->range.to_ns);
    splicer->next_segment = MAX(splicer->next_segment, label->segment + 1);
    g_autoptr(json_t) meta = label->kind == CHUNK_META ? meta_decode_chunk(chunk) : NULL;
    if (!json_is_object(meta))
        return chunk;
    chunk_unref(chunk);
    return place_meta(splicer, meta, placement);
}
