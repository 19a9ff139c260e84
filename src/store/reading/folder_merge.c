#include "folder_merge.h"

/* The gap that is put between two runs whose wall times are in the wrong order. */
#define LEAST_GAP_NS NS_PER_S
/* Ids left free between runs, so that a metric whose descriptor was lost joins no other. */
#define SPARE_METRIC_IDS 1024

struct FolderMerge {
    json_t *profiles;         /* the timeline's, by id */
    json_t *profile_units;    /* the unit that each name stands for */
    json_t *metric_units;     /* the same, with the decimals */
    json_t *old_metric_units; /* those to be forgotten next, or NULL */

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

FolderMerge *folder_merge_new(const json_t *newest_head)
{
    FolderMerge *merge = g_new0(FolderMerge, 1);
    merge->profiles = json_array();
    merge->profile_units = json_object();
    merge->metric_units = json_object();
    const json_t *profiles = json_object_get(newest_head, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const Profile profile = meta_decode_profile(json_array_get(profiles, i));
        claim_name(merge->profile_units, profile.name, profile.unit);
    }
    const json_t *metrics = json_object_get(newest_head, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const Metric metric = meta_decode_metric(json_array_get(metrics, i));
        claim_name(merge->metric_units, metric.name, metric_unit(&metric));
    }
    return merge;
}

void folder_merge_free(FolderMerge *merge)
{
    json_decref(merge->profiles);
    json_decref(merge->profile_units);
    json_decref(merge->metric_units);
    json_decref(merge->old_metric_units);
    json_decref(merge->head);
    g_free(merge);
}

/* Gives the timeline's profile the labels of a file's, and notes the index that each has there. */
static void merge_profile(FolderMerge *merge, uint32_t id, const Profile *profile,
                          Placement *placement)
{
    const json_t *known = json_array_get(merge->profiles, id);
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
        json_array_set_new(merge->profiles, id, encoded);
    else
        json_array_append_new(merge->profiles, encoded);
}

/* Cycles cannot be added to nanoseconds, so a profile in another unit gets another name. */
static uint8_t place_profile(FolderMerge *merge, Profile profile, json_t *meta,
                             Placement *placement)
{
    g_autofree char *other_name = g_strconcat(profile.name, "@", unit_name(profile.unit), NULL);
    if (!claim_name(merge->profile_units, profile.name, profile.unit)) {
        add_warning(meta, g_strdup_printf("Some runs measured %s in another unit; their samples "
                                          "are in the profile %s.",
                                          profile.name, other_name));
        profile.name = other_name;
        /* The default, and the names of the parts, stay with the profile that keeps the name. */
        profile.traits &= ~(uint32_t)PROFILE_ON_CPU;
        memset(profile.parts, 0, sizeof profile.parts);
    }
    uint32_t id = 0;
    while (id < json_array_size(merge->profiles) &&
           strcmp(meta_decode_profile(json_array_get(merge->profiles, id)).name, profile.name) != 0)
        id++;
    if (id == WRITER_MAX_PROFILES) {
        add_warning(meta, g_strdup_printf("The runs have over %d profiles between them; open a "
                                          "single file to see those that are left out.",
                                          WRITER_MAX_PROFILES));
        return PROFILE_UNPLACED;
    }
    merge_profile(merge, id, &profile, placement);
    return (uint8_t)id;
}

static void place_profiles(FolderMerge *merge, json_t *meta, Placement *placement)
{
    const json_t *profiles = json_object_get(meta, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        const uint64_t id = meta_decode_id(profile);
        if (id < WRITER_MAX_PROFILES && placement->profiles[id] == PROFILE_UNPLACED)
            placement->profiles[id] =
                place_profile(merge, meta_decode_profile(profile), meta, placement);
    }
    json_object_set(meta, "profiles", merge->profiles);
}

static void place_metrics(FolderMerge *merge, json_t *meta, const Placement *placement)
{
    const json_t *metrics = json_object_get(meta, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        json_t *descriptor = json_array_get(metrics, i);
        const Metric metric = meta_decode_metric(descriptor);
        const uint32_t id = placement->first_metric + (uint32_t)meta_decode_id(descriptor);
        merge->next_metric = MAX(merge->next_metric, id + 1);
        json_object_set_new(descriptor, "id", json_integer(id));
        json_t *old_unit = json_object_get(merge->old_metric_units, metric.name);
        if (old_unit != NULL)
            json_object_set(merge->metric_units, metric.name, old_unit);
        if (!claim_name(merge->metric_units, metric.name, metric_unit(&metric)))
            json_object_set_new(
                descriptor, "name",
                json_sprintf("%s@%s.%u", metric.name, unit_name(metric.unit), metric.decimals));
    }
}

void folder_merge_forget_old_metrics(FolderMerge *merge)
{
    if (json_object_size(merge->metric_units) <= MAX_METRICS)
        return;
    json_decref(merge->old_metric_units);
    merge->old_metric_units = merge->metric_units;
    merge->metric_units = json_object();
}

static void place_clocks(FolderMerge *merge, json_t *meta, const Placement *placement)
{
    json_t *clocks = json_object_get(meta, "clocks");
    for (size_t i = 0; i < json_array_size(clocks); i++) {
        ClockPair pair = meta_decode_clock(json_array_get(clocks, i));
        pair.time_ns = placement_time_ns(placement, pair.time_ns);
        json_array_set_new(clocks, i, meta_encode_clock(pair));
        if (pair.time_ns > merge->clock.time_ns)
            merge->clock = pair;
    }
}

/* Changes `meta`. */
static Chunk *place_meta(FolderMerge *merge, json_t *meta, Placement *placement)
{
    Run run = meta_decode_run(json_object_get(merge->head, "run"));
    run.start_ns = placement_time_ns(placement, run.start_ns);
    json_object_set_new(meta, "run", meta_encode_run(&run));
    json_object_set_new(meta, META_RUN_NUMBER, json_integer(merge->run_number));
    place_profiles(merge, meta, placement);
    place_metrics(merge, meta, placement);
    place_clocks(merge, meta, placement);
    return meta_encode_chunk(meta, placement->first_segment);
}

/*
 * Within one boot the monotonic clock is exact, and keeps a process one process. Across boots only
 * the wall clock tells how long the machine was down.
 */
static int64_t choose_shift_ns(const FolderMerge *merge, const Run *run, bool same_boot,
                               json_t *head)
{
    if (same_boot && placement_time_ns(&merge->placement, run->start_ns) >= merge->end_ns)
        return merge->placement.shift_ns;
    int64_t gap_ns = run->start_wall_ns - clock_pair_wall_ns(merge->clock, merge->end_ns);
    if (gap_ns < 0) {
        gap_ns = LEAST_GAP_NS;
        add_warning(head, g_strdup("The clock was set back between two runs. They are shown in "
                                   "the order they were made, with a gap of one second."));
    }
    const uint64_t start_ns = MIN(merge->end_ns + (uint64_t)gap_ns, MAX_TIME_NS / 2);
    const int64_t shift_ns = (int64_t)start_ns - (int64_t)run->start_ns;
    /* Samples keep whole microseconds. */
    return shift_ns - shift_ns % (int64_t)NS_PER_US + (int64_t)NS_PER_US;
}

static void begin_run(FolderMerge *merge, const Run *run, bool same_boot, json_t *head)
{
    merge->placement.shift_ns = choose_shift_ns(merge, run, same_boot, head);
    merge->placement.first_segment = merge->next_segment;
    merge->placement.first_metric = merge->next_metric + SPARE_METRIC_IDS;
    merge->next_metric = merge->placement.first_metric;
    merge->run_number++;
}

Chunk *folder_merge_begin_file(FolderMerge *merge, const json_t *head, Placement *placement)
{
    g_autoptr(json_t) meta = json_deep_copy(head);
    const Run run = meta_decode_run(json_object_get(head, "run"));
    const FolderPart part = meta_decode_part(json_object_get(head, "part"));
    const FolderPart before = meta_decode_part(json_object_get(merge->head, "part"));
    const bool same_run = part.run[0] != '\0' && strcmp(part.run, before.run) == 0;
    if (merge->head != NULL && !same_run)
        begin_run(merge, &run, part.boot[0] != '\0' && strcmp(part.boot, before.boot) == 0, meta);
    json_decref(merge->head);
    merge->head = json_deep_copy(head);

    *placement = merge->placement;
    memset(placement->profiles, PROFILE_UNPLACED, sizeof placement->profiles);
    merge->clock = (ClockPair){placement_time_ns(placement, run.start_ns), run.start_wall_ns};
    merge->end_ns = MAX(merge->end_ns, merge->clock.time_ns);
    return place_meta(merge, meta, placement);
}

Chunk *folder_merge_pass(FolderMerge *merge, Chunk *chunk, Placement *placement)
{
    const ChunkInfo *info = chunk_info(chunk);
    merge->end_ns = MAX(merge->end_ns, info->range.to_ns);
    merge->next_segment = MAX(merge->next_segment, info->segment + 1);
    g_autoptr(json_t) meta = info->kind == CHUNK_META ? meta_decode_chunk(chunk) : NULL;
    if (!json_is_object(meta))
        return chunk;
    chunk_unref(chunk);
    return place_meta(merge, meta, placement);
}
