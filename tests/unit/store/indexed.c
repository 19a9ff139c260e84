#include "indexed.h"

#include <fcntl.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/store/recorder.h"
#include "store/reading/parser.h"
#include "store/reading/skim.h"

const Profile LABELLED_CPU = {"cpu",
                              "cpu-clock",
                              UNIT_NANOSECONDS,
                              99,
                              .traits = PROFILE_ON_CPU,
                              .labels = {{"state", LABEL_STRING, LABEL_FEW_VALUES},
                                         {"request", LABEL_NUMBER, LABEL_MANY_VALUES},
                                         {"shard", LABEL_NUMBER, LABEL_FEW_VALUES}}};

void indexed_add_sample(Script *script, GRand *random, Sample sample, const Task *task,
                        const char *folded)
{
    static const char *const STATES[] = {NULL, "cold", "warm"};
    const SampleLabel labels[] = {
        {"state", .string = STATES[g_rand_int_range(random, 0, G_N_ELEMENTS(STATES))]},
        {"shard", .number = g_rand_boolean(random) ? 4096 : 0},
        {"request", .number = (uint64_t)g_rand_int_range(random, 0, 300)},
    };
    sample.labels = labels;
    sample.label_count = G_N_ELEMENTS(labels);
    script_sample(script, sample, task, folded);
}

char *indexed_record(const Script *script)
{
    char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    Recorder *recorder = recorder_open(path, true, NULL);
    for (guint i = 0; i < script->chunks->len; i++)
        recorder_push_waiting(script->chunks->pdata[i], recorder);
    assert_true(recorder_close(recorder, NULL));
    return path;
}

Store *indexed_skim(const char *path, uint32_t *indexes)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(ChunkFile) file = chunk_file_new(fd);
    g_autoptr(ChunkParser) parser = parser_new(fd, -1, file, path, NULL);
    parser_skim(parser, &(uint64_t){UNSKIMMED_BYTES});
    Store *store = store_new(0);
    *indexes = 0;
    for (Chunk *chunk; (chunk = parser_next(parser)) != NULL; chunk_unref(chunk)) {
        *indexes += chunk_info(chunk)->kind == CHUNK_INDEX;
        store_add_chunk(store, chunk);
    }
    return store;
}

char *indexed_spoil(const char *path, ChunkKind kind, uint32_t nth, bool cut)
{
    g_autofree uint8_t *bytes = NULL;
    gsize size = 0;
    g_file_get_contents(path, (char **)&bytes, &size, NULL);
    size_t at = FILE_HEADER_BYTES;
    while (bytes[at + CHUNK_MAGIC_BYTES] != kind || nth-- > 0)
        at += chunk_measure(bytes + at);
    bytes[at + CHUNK_HEADER_BYTES + 1] ^= 1;
    char *copy = g_strconcat(path, ".spoilt", NULL);
    g_file_set_contents_full(copy, (char *)bytes,
                             (gssize)(cut ? at + CHUNK_HEADER_BYTES + 1 : size),
                             G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    return copy;
}

static void describe_rows(GString *text, const Tally *tally, GroupBy group)
{
    g_autoptr(GArray) rows = hotspots_list(tally, group);
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        g_string_append_printf(text, "%s %s %lu %lu %lu %d\n", row->name, row->module, row->self,
                               row->total, row->samples, row->shared);
    }
}

char *indexed_describe(Store *store, Query query, bool *rolled_up)
{
    g_autoptr(Tally) tally = tally_new(store, &query);
    *rolled_up = !tally_serves(tally, GROUP_THREAD);
    const TallyTotals *totals = tally_totals(tally);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%lu %lu %lu %lu %lu %lu\n", totals->weight, totals->samples,
                    totals->truncated, totals->thinned, totals->losses.lost,
                    totals->losses.throttled);
    for (uint32_t i = 0; tally_missing_names(tally, i) != NULL; i++)
        g_string_append_printf(text, "missing %lu\n", tally_missing_names(tally, i)->weight);
    for (GroupBy group = 0; group < GROUP_LABEL; group++) {
        g_autoptr(Tally) own =
            tally_serves(tally, group) ? NULL : tally_new_by(store, &query, group);
        describe_rows(text, own != NULL ? own : tally, group);
    }
    for (uint32_t i = 0; query.profile != NULL && profile_label(query.profile, i) != NULL; i++) {
        query.group_label = query.profile->labels[i].name;
        g_autoptr(Tally) own = tally_new_by(store, &query, GROUP_LABEL);
        assert_int_equal(tally_totals(own)->weight, totals->weight);
        /* The raw samples are read for no label that the rollups keep. */
        if ((query.profile->labels[i].flags & LABEL_FEW_VALUES) != 0)
            assert_int_equal(!tally_serves(own, GROUP_THREAD), *rolled_up);
        describe_rows(text, own, GROUP_LABEL);
    }
    return g_string_free(text, false);
}

static char *describe(Store *store, TimeRange window, Filter filter, bool *rolled_up)
{
    return indexed_describe(store, (Query){store_find_profile(store, NULL), window, filter},
                            rolled_up);
}

bool indexed_expect_same(Store *file, Store *live, TimeRange window, Filter filter)
{
    bool rolled_up = false;
    g_autofree char *expected = describe(live, window, filter, &rolled_up);
    assert_false(rolled_up);
    g_autofree char *found = describe(file, window, filter, &rolled_up);
    assert_string_equal(found, expected);
    return rolled_up;
}
