#include "catalog.h"

#include "drilltop/base/search.h"
static void clear_problems(RunCatalog *catalog)
{
    for (; catalog->problem_count > 0; catalog->problem_count--)
        g_free((char *)catalog->problems[catalog->problem_count - 1].text);
}

void catalog_init(RunCatalog *catalog)
{
    *catalog = (RunCatalog){
        .run = meta_decode_run(NULL),
        .clocks = g_array_new(FALSE, FALSE, sizeof(ClockPair)),
        .strings = g_string_chunk_new(1024),
        .run_spans.list = g_array_new(FALSE, FALSE, sizeof(RunSpan)),
    };
}

void catalog_clear(RunCatalog *catalog)
{
    clear_problems(catalog);
    g_array_unref(catalog->clocks);
    g_string_chunk_free(catalog->strings);
    run_spans_clear(&catalog->run_spans);
}

static void keep(RunCatalog *catalog, const char **text)
{
    *text = *text != NULL ? g_string_chunk_insert_const(catalog->strings, *text) : NULL;
}

static Run keep_run(RunCatalog *catalog, Run run)
{
    keep(catalog, &run.host);
    keep(catalog, &run.kernel);
    keep(catalog, &run.arch);
    keep(catalog, &run.scope);
    return run;
}

/* Ids are dense. In a folder a profile can come again with more labels, which a later run added. */
static void add_profile(RunCatalog *catalog, uint64_t id, Profile profile)
{
    if (id > catalog->profile_count || id >= WRITER_MAX_PROFILES)
        return;
    keep(catalog, &profile.name);
    keep(catalog, &profile.source);
    keep(catalog, &profile.title);
    keep(catalog, &profile.description);
    for (ProfileLabel *label = profile.labels; label < profile.labels + PROFILE_MAX_LABELS;
         label++) {
        keep(catalog, &label->name);
        keep(catalog, &label->description);
    }
    for (ProfilePart *part = profile.parts; part < profile.parts + PROFILE_MAX_PARTS; part++) {
        const char **texts[] = {&part->name, &part->description, &part->label, &part->value,
                                &part->kernel_prefixes};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            keep(catalog, texts[i]);
    }
    if (id == catalog->profile_count)
        catalog->profiles[catalog->profile_count++] = profile;
    else
        profile_merge(&catalog->profiles[id], &profile);
}

static void add_notice(RunCatalog *catalog, Notice notice)
{
    for (uint32_t i = 0; i < catalog->notice_count; i++) {
        if (g_strcmp0(catalog->notices[i].text, notice.text) == 0)
            return;
    }
    /* A folder's runs can have more between them, and the newest matter most. */
    if (catalog->notice_count == MAX_NOTICES && catalog->run_spans.list->len > 0)
        memmove(catalog->notices, catalog->notices + 1, --catalog->notice_count * sizeof notice);
    if (catalog->notice_count < MAX_NOTICES) {
        keep(catalog, &notice.text);
        catalog->notices[catalog->notice_count++] = notice;
    }
}

static void add_clock(RunCatalog *catalog, ClockPair pair)
{
    GArray *clocks = catalog->clocks;
    if (clocks->len == 0 ||
        pair.time_ns > g_array_index(clocks, ClockPair, clocks->len - 1).time_ns)
        g_array_append_val(clocks, pair);
}

void catalog_copy(RunCatalog *copy, const RunCatalog *catalog)
{
    catalog_init(copy);
    copy->run = keep_run(copy, catalog->run);
    copy->has_run = true;
    for (uint32_t i = 0; i < catalog->profile_count; i++)
        add_profile(copy, i, catalog->profiles[i]);
    for (uint32_t i = 0; i < catalog->notice_count; i++)
        add_notice(copy, catalog->notices[i]);
    for (uint32_t i = 0; i < catalog->problem_count; i++)
        add_notice(copy, catalog->problems[i]);
    g_array_append_vals(copy->clocks, catalog->clocks->data, catalog->clocks->len);
    for (guint i = 0; i < catalog->run_spans.list->len; i++) {
        RunSpan span = g_array_index(catalog->run_spans.list, RunSpan, i);
        span.run = keep_run(copy, span.run);
        g_array_append_val(copy->run_spans.list, span);
    }
}

/* Called as a folder's timeline moves on to another file, which belongs to this run. */
static void continue_run(RunCatalog *catalog, Run run, uint32_t number)
{
    Run whole = run;
    whole.start_ns = catalog->run.start_ns;
    whole.start_wall_ns = catalog->run.start_wall_ns;
    whole.cpu_count = MAX(run.cpu_count, catalog->run.cpu_count);
    catalog->run = whole;
    add_clock(catalog, (ClockPair){run.start_ns, run.start_wall_ns});
    run_spans_continue(&catalog->run_spans, &run, number);
    catalog->ended = catalog->cut = false;
}

void catalog_add_meta(RunCatalog *catalog, const json_t *meta)
{
    const json_t *run = json_object_get(meta, "run");
    if (!catalog->has_run && run != NULL) {
        catalog->run = keep_run(catalog, meta_decode_run(run));
        catalog->has_run = true;
        add_clock(catalog, (ClockPair){catalog->run.start_ns, catalog->run.start_wall_ns});
    }
    const json_t *number = json_object_get(meta, META_RUN_NUMBER);
    if (number != NULL)
        continue_run(catalog, keep_run(catalog, meta_decode_run(run)),
                     (uint32_t)json_integer_value(number));
    const json_t *profiles = json_object_get(meta, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        add_profile(catalog, meta_decode_id(profile), meta_decode_profile(profile));
    }
    const json_t *notices = json_object_get(meta, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++)
        add_notice(catalog, meta_decode_notice(json_array_get(notices, i)));
    const json_t *clocks = json_object_get(meta, "clocks");
    for (size_t i = 0; i < json_array_size(clocks); i++)
        add_clock(catalog, meta_decode_clock(json_array_get(clocks, i)));
}

void catalog_add_damage(RunCatalog *catalog, uint64_t size_bytes, uint64_t near_ns)
{
    if (catalog->damaged_places < LISTED_DAMAGE)
        catalog->damage_times_ns[catalog->damaged_places] = near_ns;
    catalog->damaged_places++;
    catalog->damaged_bytes += size_bytes;
}

static ShortText since_start(TimeRange span, uint64_t time_ns)
{
    ShortText label;
    const double seconds = (double)range_length_ns((TimeRange){span.from_ns, time_ns}) / NS_PER_S;
    g_ascii_formatd(label.text, sizeof label.text, "%.1f", seconds);
    return label;
}

static char *describe_damage(const RunCatalog *catalog, TimeRange span)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The file is damaged: %s bytes cannot be read, so data is missing near ",
                    unit_format_exact(catalog->damaged_bytes).text);
    for (guint i = 0; i < MIN(catalog->damaged_places, LISTED_DAMAGE); i++)
        g_string_append_printf(text, "%s%s s", i > 0 ? ", " : "",
                               since_start(span, catalog->damage_times_ns[i]).text);
    if (catalog->damaged_places > LISTED_DAMAGE)
        g_string_append_printf(text, " and in %s more places",
                               unit_format_exact(catalog->damaged_places - LISTED_DAMAGE).text);
    g_string_append(text, ". Stacks and tasks that were described there show as [missing].");
    return g_string_free(text, FALSE);
}

/* Takes over the text, which may be NULL. */
static void add_problem(RunCatalog *catalog, const char *text, bool warning)
{
    if (text != NULL)
        catalog->problems[catalog->problem_count++] = (Notice){text, warning};
}

void catalog_update_problems(RunCatalog *catalog, TimeRange span)
{
    clear_problems(catalog);
    if (catalog->damaged_places > 0)
        add_problem(catalog, describe_damage(catalog, span), true);
    run_spans_reach(&catalog->run_spans, span.to_ns, catalog->ended);
    add_problem(catalog, g_strdup(catalog->run_spans.unclosed.text), true);
    add_problem(catalog, g_strdup(catalog->run_spans.holes.text), true);
    /* A folder's newest file is usually still open, so that is no warning. */
    if (catalog->cut && catalog->run_spans.list->len > 0)
        add_problem(catalog,
                    g_strdup("The folder's newest file was not closed when it was read: its "
                             "recorder was still running, or had been killed."),
                    false);
    else if (catalog->cut)
        add_problem(
            catalog,
            g_strdup_printf("The recording is incomplete: anything after %s s is missing. It is "
                            "still being written, its recorder was killed, or the file was cut.",
                            since_start(span, span.to_ns).text),
            true);
}

int64_t catalog_wall_ns(const RunCatalog *catalog, uint64_t time_ns)
{
    const GArray *clocks = catalog->clocks;
    const guint next =
        SEARCH_FIRST(i, 1, clocks->len, g_array_index(clocks, ClockPair, i).time_ns > time_ns);
    const ClockPair pair = clocks->len > 0
                               ? g_array_index(clocks, ClockPair, next - 1)
                               : (ClockPair){catalog->run.start_ns, catalog->run.start_wall_ns};
    return clock_pair_wall_ns(pair, time_ns);
}

/*
 * A clock time that a step back made happen twice means the first; one that a step forward skipped
 * means the moment of the step.
 */
uint64_t catalog_time_at_wall(const RunCatalog *catalog, int64_t wall_ns)
{
    const GArray *clocks = catalog->clocks;
    wall_ns = CLAMP(wall_ns, 0, (int64_t)MAX_TIME_NS - 1);
    uint64_t fallback_ns = 0;
    for (guint i = 0; i < clocks->len; i++) {
        const ClockPair pair = g_array_index(clocks, ClockPair, i);
        const uint64_t until_ns =
            i + 1 < clocks->len ? g_array_index(clocks, ClockPair, i + 1).time_ns : UINT64_MAX;
        const int64_t signed_ns = (int64_t)pair.time_ns + (wall_ns - pair.wall_ns);
        const uint64_t time_ns = (uint64_t)MAX(signed_ns, 0);
        if (range_contains((TimeRange){pair.time_ns, until_ns}, time_ns))
            return time_ns;
        if (i == 0 || time_ns >= until_ns)
            fallback_ns = MIN(time_ns, until_ns);
    }
    return fallback_ns;
}
