/* The pipeline, on made-up samples of the test's parent. */
#include <unistd.h>

#include "capture/perf/pipeline.h"
#include "capture/sink/namer.h"
#include "check.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

static bool discard(Chunk *chunk G_GNUC_UNUSED, void *user G_GNUC_UNUSED)
{
    return true;
}

/* A thread that was renamed has its waits written between a sample and the use of its stack. */
static void a_sampled_stack_outlives_the_writing_of_another(void **state G_GNUC_UNUSED)
{
    const Run run = {"host", "kernel", "arch", "system", 1, NS_PER_S, NS_PER_S, 0};
    g_autoptr(Writer) writer = writer_new(&run, 1 << 20, discard, NULL);
    Namer *namer = namer_start(symbolizer_new(&(SymbolOptions){0}), writer);
    g_autoptr(Registry) registry = registry_new("/proc");
    Pipeline *pipeline =
        pipeline_new(&(ProfilerOptions){.registry = registry, .namer = namer}, false, writer);
    pipeline_add_profile(pipeline, &(Profile){.name = "cpu", .source = "cpu-clock"});
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, KERNEL_TEXT, KERNEL_TEXT + 64};
    const Record record = {
        .type = PERF_RECORD_SAMPLE,
        .pid = getppid(),
        .tid = getppid(),
        .time_ns = clock_now_ns(),
        .sample = {.period = 1, .callchain = chain, .callchain_length = G_N_ELEMENTS(chain)},
    };
    Dispatch dispatch = {0};
    pipeline_subscribe(pipeline, &dispatch);
    dispatch_record(&dispatch, &(RecordSource){.thinning = 1}, &record);
    const Stack *sampled = &pipeline->sampled;
    assert_true(pipeline->has_sampled);

    sink_add_sample(pipeline->sink, 0,
                    &(Sample){record.time_ns, 1, .task = tasks_find(pipeline->tasks, &record)});
    assert_int_equal(sampled->depth, 2);
    assert_int_equal(sampled->locations[0].address, KERNEL_TEXT);
    pipeline_free(pipeline);
    namer_stop(namer, 0);
}

static void a_precise_sample_ends_at_its_own_address(void **state G_GNUC_UNUSED)
{
    const Run run = {"host", "kernel", "arch", "system", 1, NS_PER_S, NS_PER_S, 0};
    g_autoptr(Writer) writer = writer_new(&run, 1 << 20, discard, NULL);
    Namer *namer = namer_start(symbolizer_new(&(SymbolOptions){0}), writer);
    g_autoptr(Registry) registry = registry_new("/proc");
    Pipeline *pipeline =
        pipeline_new(&(ProfilerOptions){.registry = registry, .namer = namer}, false, writer);
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, KERNEL_TEXT + 32, KERNEL_TEXT + 65};
    Record record = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_EXACT_IP,
        .pid = getppid(),
        .sample = {.ip = KERNEL_TEXT, .callchain = chain, .callchain_length = G_N_ELEMENTS(chain)},
    };
    Stack stack = pipeline_unwind(pipeline, &record);
    assert_int_equal(stack.depth, 2);
    assert_int_equal(stack.locations[0].address, KERNEL_TEXT);
    assert_int_equal(stack.locations[1].address, KERNEL_TEXT + 64);

    /* The event came in user mode, and its interrupt only after the kernel had been entered. */
    record.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP;
    record.sample.ip = 4096;
    stack = pipeline_unwind(pipeline, &record);
    assert_int_not_equal(stack.locations[0].module->kind, MODULE_KERNEL);
    pipeline_free(pipeline);
    namer_stop(namer, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sampled_stack_outlives_the_writing_of_another),
        cmocka_unit_test(a_precise_sample_ends_at_its_own_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
