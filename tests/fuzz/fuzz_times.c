/* A trigger, a length of time, a size, or the two ends of a window with a line feed between. */
#include <math.h>

#include "cli/options/times.h"
#include "drilltop/trigger/condition.h"
#include "fuzz.h"
#include "recording_seed.h"
#include "sandbox.h"

/* Its wall clock steps back, so that a time of day can occur twice. */
static const Store *recording(void)
{
    static Store *store;
    if (store == NULL) {
        g_autoptr(GBytes) seed = recording_seed(false);
        store = store_open(
            sandbox_put("times", g_bytes_get_data(seed, NULL), g_bytes_get_size(seed)), NULL);
    }
    return store;
}

static void read_trigger(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Condition) condition = condition_parse(text, &error);
    fuzz_check_outcome(condition != NULL, &error);
    for (Unit unit = UNIT_COUNT; condition != NULL && unit <= UNIT_AMPERES; unit++) {
        const Metric metric = {"mem.used", "", "", unit, .high = 80};
        Threshold threshold;
        condition_matches(condition, metric.name);
        if (condition_threshold(condition, &metric, &threshold))
            g_assert_false(condition_holds(condition, NAN, threshold.limit));
    }
}

static void run(const char *text, G_GNUC_UNUSED size_t size_bytes)
{
    read_trigger(text);
    g_autoptr(GError) error = NULL;
    uint64_t number;
    fuzz_check_outcome(unit_parse_duration(text, &number, &error), &error);
    fuzz_check_outcome(unit_parse_size(text, &number, &error), &error);

    g_auto(GStrv) ends = g_strsplit(text, "\n", 2);
    TimeRange window;
    const bool placed =
        times_resolve(recording(), ends[0], ends[0] != NULL ? ends[1] : NULL, &window, &error);
    fuzz_check_outcome(placed, &error);
    g_assert_true(!placed || range_overlaps(window, store_span(recording())));
}

static void add_seeds(GPtrArray *seeds)
{
    static const char *const texts[] = {
        "sched.run_queue > 8 for 2s",
        "sensor.* ≥ 80 °C",
        "mem.used != 1,000.5e1 MiB/s",
        "fan<=critical",
        "1h30m 2.5s",
        "1.5 GiB",
        "12.5\n-30s",
        "22:14:10Z\n10:20 pm UTC",
        "2023-11-14T22:13:20.5+00:00\n2023/11/14, 23:20 +0100 CET",
        "20231114_221500z\n2023-11-15",
        NULL,
    };
    fuzz_add_texts(seeds, texts);
}

const FuzzTarget times_target = {"times", run, add_seeds};
