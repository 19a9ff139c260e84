#include "run_meta.h"

#include <stdlib.h>

#define CLOCK_STEP_NS (50 * (int64_t)NS_PER_MS)
/* Once there are this many notices, one that resembles an earlier one is left out. */
#define CROWDED_LENGTH 64
/* Two texts resemble each other if this many bytes at their start or end are equal. */
#define SHARED_BYTES 24

static const Notice LEFT_OUT = {
    "There were too many notices to keep, so some are left out; --log FILE lists them all.", true};

void run_meta_init(RunMeta *meta, const Run *run)
{
    Run written = *run;
    written.format_version = FORMAT_VERSION;
    const ClockPair clock = {run->start_ns, run->start_wall_ns};
    *meta = (RunMeta){meta_encode_run(&written),
                      json_array(),
                      json_array(),
                      json_pack("[o]", meta_encode_clock(clock)),
                      clock,
                      .changed = true};
}

void run_meta_clear(RunMeta *meta)
{
    json_decref(meta->run);
    json_decref(meta->profiles);
    json_decref(meta->notices);
    json_decref(meta->clocks);
}

void run_meta_set_clock(RunMeta *meta, ClockPair clock)
{
    if (llabs(clock.wall_ns - clock_pair_wall_ns(meta->clock, clock.time_ns)) < CLOCK_STEP_NS)
        return;
    meta->clock = clock;
    json_array_append_new(meta->clocks, meta_encode_clock(clock));
    meta->changed = true;
}

Chunk *run_meta_take_chunk(RunMeta *meta, ReadingEncoder *readings, uint32_t segment)
{
    g_autoptr(json_t) metrics = readings_take_descriptors(readings);
    if (!meta->changed && json_array_size(metrics) == 0)
        return NULL;
    g_autoptr(json_t) profiles = json_array();
    const bool from_first = meta->profiles_sent == 0;
    while (meta->profiles_sent < json_array_size(meta->profiles))
        json_array_append(profiles, json_array_get(meta->profiles, meta->profiles_sent++));
    g_autoptr(json_t) json =
        json_pack("{sO sO* sO sO sO}", "run", meta->run, "profiles",
                  from_first || json_array_size(profiles) > 0 ? profiles : NULL, "notices",
                  meta->notices, "clocks", meta->clocks, "metrics", metrics);
    Chunk *chunk = meta_encode_chunk(json, segment);
    while (json_array_size(meta->clocks) > 1)
        json_array_remove(meta->clocks, 0);
    meta->changed = false;
    return chunk;
}

static bool resembles(const char *a, const char *b)
{
    const size_t a_length = strlen(a);
    const size_t b_length = strlen(b);
    return MIN(a_length, b_length) >= SHARED_BYTES &&
           (memcmp(a, b, SHARED_BYTES) == 0 ||
            strcmp(a + a_length - SHARED_BYTES, b + b_length - SHARED_BYTES) == 0);
}

static bool contains(const json_t *list, const json_t *notice)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(notice, json_array_get(list, i)))
            return true;
    return false;
}

static bool has_room_for(const json_t *list, const char *text)
{
    const size_t count = json_array_size(list);
    for (size_t i = 0; count >= CROWDED_LENGTH && i < count; i++)
        if (resembles(text, meta_decode_notice(json_array_get(list, i)).text))
            return false;
    return count < MAX_NOTICES - 1; /* the last place is for LEFT_OUT */
}

void run_meta_add_notice(RunMeta *meta, const Notice *notice)
{
    g_autoptr(json_t) json = meta_encode_notice(notice);
    if (contains(meta->notices, json))
        return;
    g_debug("notice: %s", notice->text);
    g_autoptr(json_t) left_out = meta_encode_notice(&LEFT_OUT);
    json_t *kept = has_room_for(meta->notices, notice->text) ? json : left_out;
    if (!contains(meta->notices, kept))
        meta->changed |= json_array_append(meta->notices, kept) == 0;
}
