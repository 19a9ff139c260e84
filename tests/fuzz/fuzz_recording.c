/* A recording as it is: its framing, and the search for what is intact, in a file and a stream. */
#include <fcntl.h>
#include <unistd.h>

#include "drilltop/store/reader.h"
#include "drilltop/store/store.h"
#include "fuzz.h"
#include "recording_seed.h"
#include "sandbox.h"

/* Small, so that the store has to drop what is oldest. */
#define HISTORY_BYTES 4096

static void ignore_block(G_GNUC_UNUSED const SampleBlock *block, G_GNUC_UNUSED void *user)
{
}

static void follow(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GError) error = NULL;
    Reader *reader = reader_start(fd, "the stream", NULL, &error);
    fuzz_check_outcome(reader != NULL, &error);
    if (reader != NULL) {
        g_autoptr(Store) store = store_new(HISTORY_BYTES);
        for (Chunk *chunk; (chunk = channel_pop_waiting(reader_channel(reader))) != NULL;
             chunk_unref(chunk))
            store_add_chunk(store, chunk);
        store_scan(store, store_profile(store, 0), TIME_RANGE_ALL,
                   &(SampleVisitor){.block = ignore_block}, NULL);
        reader_free(reader);
    }
    close(fd);
}

static void run(const char *bytes, size_t size_bytes)
{
    const char *path = sandbox_put("recording", bytes, size_bytes);
    g_autofree char *line =
        g_strconcat(size_bytes % 2 ? "info" : "report", " FILE -o ", sandbox_path("output"), NULL);
    fuzz_command(line, path);
    follow(path);
}

static void add_seeds(GPtrArray *seeds)
{
    GBytes *whole = recording_seed(false);
    g_ptr_array_add(seeds, recording_seed(true));
    g_ptr_array_add(seeds, whole);
    g_ptr_array_add(seeds, g_bytes_new_from_bytes(whole, 0, g_bytes_get_size(whole) / 2));
    g_ptr_array_add(seeds, g_bytes_new_from_bytes(whole, 100, g_bytes_get_size(whole) - 100));
}

const FuzzTarget recording_target = {"recording", run, add_seeds};
