#include "fuzz.h"

#include <getopt.h>
#include <stdlib.h>

#include "cli/dispatch.h"
#include "sandbox.h"

#define FUZZ_ADDRESS(name) &name##_target,
static const FuzzTarget *const targets[] = {FUZZ_TARGETS(FUZZ_ADDRESS)};

const FuzzTarget *fuzz_target_at(size_t index)
{
    return index < G_N_ELEMENTS(targets) ? targets[index] : NULL;
}

/* GLib goes on after a wrong argument, and its own way to stop is a trap that libFuzzer misses. */
static void abort_on_complaint(const char *domain, GLogLevelFlags level, const char *message,
                               void *user)
{
    g_log_default_handler(domain, level, message, user);
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING))
        abort();
}

void fuzz_run(const FuzzTarget *target, const void *bytes, size_t size_bytes)
{
    g_autofree char *copy = g_malloc0(size_bytes + 1);
    if (size_bytes > 0)
        memcpy(copy, bytes, size_bytes);
    g_log_set_default_handler(abort_on_complaint, NULL);
    sandbox_enter();
    target->run(copy, size_bytes);
    sandbox_leave();
}

GPtrArray *fuzz_seeds(const FuzzTarget *target)
{
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    target->add_seeds(seeds);
    return seeds;
}

void fuzz_add_texts(GPtrArray *seeds, const char *const *texts)
{
    for (; *texts != NULL; texts++)
        g_ptr_array_add(seeds, g_bytes_new(*texts, strlen(*texts)));
}

void fuzz_check_outcome(bool accepted, GError **error)
{
    g_assert_true(accepted ? *error == NULL : *error != NULL && (*error)->message[0] != '\0');
    g_clear_error(error);
}

bool fuzz_command(const char *line, const char *path)
{
    g_autofree char *whole = g_strconcat("drilltop ", line, NULL);
    g_auto(GStrv) words = g_strsplit(whole, " ", -1);
    for (char **word = words; *word != NULL; word++) {
        if (strcmp(*word, "FILE") == 0) {
            g_free(*word);
            *word = g_strdup(path);
        }
    }
    g_autoptr(GError) error = NULL;
    optind = 0;
    const bool accepted =
        commands_run((int)g_strv_length(words), words, NULL, &error) == EXIT_SUCCESS;
    fuzz_check_outcome(accepted, &error);
    return accepted;
}
