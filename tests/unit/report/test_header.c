/* What a report says above its table. */
#include "check.h"
#include "drilltop/report/report.h"
#include "store/script.h"

static void assert_idle_line(const Profile *profile, const char *expected)
{
    g_autoptr(Script) script = script_new_of(profile, UINT64_C(1) << 20, 0);
    const Task task = script_task(1, "app");
    const SampleLabel idle = {IDLE_LABEL, .string = IDLE_POOL};
    script_sample(script, (Sample){script_ns(0), 7, .labels = &idle, .label_count = 1}, &task,
                  "main");
    writer_flush(script->writer);
    Window window = {script->store, {store_profile(script->store, 0), TIME_RANGE_ALL, FILTER_NONE}};
    window.tally = tally_new(window.store, &window.query);
    char *text = NULL;
    size_t size_bytes = 0;
    FILE *file = open_memstream(&text, &size_bytes);
    report_hotspots(&(Output){file}, &window, GROUP_FUNCTION);
    fclose(file);
    assert_non_null(strstr(text, expected));
    free(text);
    tally_free(window.tally);
}

static void the_hint_on_idle_samples_follows_the_description(void **state G_GNUC_UNUSED)
{
    Profile naps = {"naps", "timer", UNIT_COUNT, .labels = {{IDLE_LABEL, LABEL_STRING, 0, ""}}};
    assert_idle_line(&naps, "slept 7 more; --where 'idle=*' shows them");
    naps.parts[0] = (ProfilePart){"naps.every", "", .with_idle = true};
    assert_idle_line(&naps, "slept 7 more; --event naps.every shows them");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hint_on_idle_samples_follows_the_description),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
