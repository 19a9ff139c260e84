/* The draining thread on the real kernel, when nobody takes its batches. */
#include <unistd.h>

#include "capture/perf/drainer.h"
#include "check.h"
#include "drilltop/unwind/unwind.h"

#define RATE_HZ 5000
#define STACK_BYTES (60 * 1024)
#define SPIN_NS (800 * NS_PER_MS) /* which makes 235 MiB of samples */
#define BOUND_BYTES ((size_t)129 << 20)

typedef struct {
    size_t size_bytes;
    uint64_t missed;
} Backlog;

static void ignore_notice(const Notice *notice G_GNUC_UNUSED, void *user G_GNUC_UNUSED)
{
}

static void count_gap(const RecordSource *source G_GNUC_UNUSED, const Record *record G_GNUC_UNUSED,
                      const Gap *gap, void *backlog)
{
    ((Backlog *)backlog)->missed += gap != NULL ? gap->lost + gap->throttled : 0;
}

static void count_batch(Batch *batch, uint64_t until_ns G_GNUC_UNUSED, void *backlog)
{
    ((Backlog *)backlog)->size_bytes += batch_size_bytes(batch);
    batch_replay(batch, count_gap, backlog);
}

G_GNUC_NO_INLINE __attribute__((no_sanitize_address)) static void spin_on_a_deep_stack(void)
{
    volatile uint8_t frame[STACK_BYTES] = {0};
    for (const uint64_t end_ns = clock_thread_cpu_ns() + SPIN_NS; clock_thread_cpu_ns() < end_ns;)
        for (size_t i = 0; i < sizeof frame; i++)
            frame[i]++;
}

static void a_backlog_is_bounded_and_the_rest_is_counted(void **state G_GNUC_UNUSED)
{
    const SamplerOptions options = {
        .frequency_hz = RATE_HZ,
        .stack_bytes = STACK_BYTES,
        .register_mask = unwind_register_mask(UNWIND_HOST),
        .notifier = {ignore_notice, NULL},
    };
    Sampler *sampler = geteuid() == 0 ? sampler_open(&options, NULL) : NULL;
    assert_true((sampler != NULL) == (geteuid() == 0));
    const Profile *cpu = sampler != NULL ? sampler_profile(sampler, 0) : NULL;
    if (cpu == NULL || cpu->unit != UNIT_NANOSECONDS || cpu->frequency_hz < RATE_HZ) {
        g_clear_pointer(&sampler, sampler_free);
        print_message("skipped: this needs root, and the timer's exact rate of %d Hz\n", RATE_HZ);
        skip();
        return;
    }
    Drainer *drainer = drainer_start(sampler, true);
    spin_on_a_deep_stack();
    sampler_stop(sampler);
    drainer_stop(drainer);
    Backlog backlog = {0};
    drainer_consume(drainer, count_batch, &backlog);
    drainer_free(drainer);
    sampler_free(sampler);
    assert_in_range(backlog.size_bytes, 1, BOUND_BYTES);
    assert_true(backlog.missed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_is_bounded_and_the_rest_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
