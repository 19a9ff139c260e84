/* Replays each target's seeds, and the inputs in findings/NAME that once made it fail. */
#include "check.h"
#include "fuzz.h"

static void replay(void **state)
{
    const FuzzTarget *target = *state;
    g_autoptr(GPtrArray) seeds = fuzz_seeds(target);
    assert_true(seeds->len > 0);
    for (guint i = 0; i < seeds->len; i++)
        fuzz_run(target, g_bytes_get_data(seeds->pdata[i], NULL),
                 g_bytes_get_size(seeds->pdata[i]));
    fuzz_run(target, NULL, 0);

    g_autofree char *folder = g_build_filename(FINDINGS_FOLDER, target->name, NULL);
    g_autoptr(GDir) findings = g_dir_open(folder, 0, NULL);
    for (const char *name; findings != NULL && (name = g_dir_read_name(findings)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *bytes = NULL;
        gsize size_bytes;
        assert_true(g_file_get_contents(path, &bytes, &size_bytes, NULL));
        print_message("%s\n", name);
        fuzz_run(target, bytes, size_bytes);
    }
}

#define REPLAY(name) {#name, replay, NULL, NULL, (void *)&name##_target},

int main(void)
{
    const struct CMUnitTest tests[] = {FUZZ_TARGETS(REPLAY)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
