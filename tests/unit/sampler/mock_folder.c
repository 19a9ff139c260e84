#include "mock_folder.h"

#include <ftw.h>
#include <stdio.h>

#include "check.h"

int mock_folder_setup(void **state)
{
    *state = g_dir_make_tmp("drilltop-mock-XXXXXX", NULL);
    return *state == NULL;
}

int mock_folder_teardown(void **state)
{
    mock_folder_remove(*state, "");
    g_free(*state);
    return 0;
}

void mock_folder_put(const char *folder, const char *path, const char *text)
{
    g_autofree char *file = g_build_filename(folder, path, NULL);
    g_autofree char *parent = g_path_get_dirname(file);
    assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
    assert_true(g_file_set_contents_full(file, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void mock_folder_remove(const char *folder, const char *path)
{
    g_autofree char *top = g_build_filename(folder, path, NULL);
    assert_int_equal(nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
