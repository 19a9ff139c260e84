/* Runs a target under libFuzzer, which leaves alone the arguments that start with two dashes. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

static const FuzzTarget *chosen;

static const char *option_value(char **argv, const char *prefix)
{
    for (; *argv != NULL; argv++)
        if (g_str_has_prefix(*argv, prefix))
            return *argv + strlen(prefix);
    return NULL;
}

static void write_seeds(const char *folder)
{
    g_autoptr(GPtrArray) seeds = fuzz_seeds(chosen);
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", folder, i);
        gsize size_bytes;
        const char *bytes = g_bytes_get_data(seeds->pdata[i], &size_bytes);
        g_assert_true(g_file_set_contents(path, bytes, (gssize)size_bytes, NULL));
    }
}

/* Without --target=NAME it lists the names. --seeds=FOLDER writes the target's seeds there. */
int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, char ***argv)
{
    const char *name = option_value(*argv, "--target=");
    for (size_t i = 0; (chosen = fuzz_target_at(i)) != NULL; i++) {
        if (name == NULL)
            puts(chosen->name);
        else if (strcmp(name, chosen->name) == 0)
            break;
    }
    if (chosen == NULL) {
        if (name != NULL)
            fprintf(stderr, "There is no fuzz target '%s'.\n", name);
        exit(name != NULL ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    const char *folder = option_value(*argv, "--seeds=");
    if (folder != NULL)
        write_seeds(folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    fuzz_run(chosen, bytes, size_bytes);
    return 0;
}
