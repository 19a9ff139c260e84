/* The fuzz targets, which libFuzzer and the test suite both run; docs/internals/testing.md says
 * how. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    /* Aborts on a fault. A NUL follows the bytes, so that they can be taken as text. */
    void (*run)(const char *bytes, size_t size_bytes);
    /* Adds sound inputs, as GBytes, for the fuzzer to start from. */
    void (*add_seeds)(GPtrArray *seeds);
} FuzzTarget;

/* Each is a file, fuzz_NAME.c. scripts/fuzz runs them in this order. */
#define FUZZ_TARGETS(ROW) \
    ROW(settings)         \
    ROW(times)            \
    ROW(proc)             \
    ROW(text)             \
    ROW(shared)           \
    ROW(jit)              \
    ROW(binary)           \
    ROW(perf_record)      \
    ROW(perf_data)        \
    ROW(recording)        \
    ROW(chunks)

#define FUZZ_DECLARE(name) extern const FuzzTarget name##_target;
FUZZ_TARGETS(FUZZ_DECLARE)

/* NULL past the last. */
const FuzzTarget *fuzz_target_at(size_t index);
/* Runs one input inside the sandbox. */
void fuzz_run(const FuzzTarget *target, const void *bytes, size_t size_bytes);
GPtrArray *fuzz_seeds(const FuzzTarget *target);

/* Adds each of the NULL-terminated texts as a seed. */
void fuzz_add_texts(GPtrArray *seeds, const char *const *texts);
/* Runs a command line, with each FILE in it standing for `path`. False where it was refused. */
bool fuzz_command(const char *line, const char *path);
/* A refusal has to say something. */
void fuzz_check_outcome(bool accepted, GError **error);
