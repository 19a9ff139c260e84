#include "scratch.h"

#include "check.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

int scratch_set_up(void **state)
{
    *state = g_dir_make_tmp("drilltop-XXXXXX", NULL);
    return *state == NULL;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

int scratch_tear_down(void **state)
{
    g_autofree char *folder = *state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

char *scratch_write(void **state, const char *name, const void *bytes, size_t size_bytes)
{
    char *path = g_build_filename(*state, name, NULL);
    assert_true(g_file_set_contents_full(path, bytes, (gssize)size_bytes, G_FILE_SET_CONTENTS_NONE,
                                         0755, NULL));
    return path;
}

char *scratch_copy(void **state, const char *name, const char *original)
{
    g_autofree char *bytes = NULL;
    size_t size_bytes;
    assert_true(g_file_get_contents(original, &bytes, &size_bytes, NULL));
    return scratch_write(state, name, bytes, size_bytes);
}
