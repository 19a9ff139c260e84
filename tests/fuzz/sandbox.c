#include "sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/reading/parser.h"
#include "store/reading/skim.h"

static struct {
    char *folder;
    bool entered;
    const char *kernel_file; /* or NULL */
} sandbox;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static void remove_folder(void)
{
    nftw(sandbox.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *folder(void)
{
    if (sandbox.folder == NULL) {
        sandbox.folder = g_dir_make_tmp("drilltop-fuzz-XXXXXX", NULL);
        g_assert_nonnull(sandbox.folder);
        atexit(remove_folder);
    }
    return sandbox.folder;
}

void sandbox_enter(void)
{
    folder();
    sandbox.entered = true;
}

void sandbox_leave(void)
{
    sandbox.entered = false;
    sandbox.kernel_file = NULL;
}

const char *sandbox_path(const char *name)
{
    g_autofree char *path = g_build_filename(folder(), name, NULL);
    return g_intern_string(path);
}

const char *sandbox_put(const char *name, const void *bytes, size_t size_bytes)
{
    const char *path = sandbox_path(name);
    g_autofree char *parent = g_path_get_dirname(path);
    if (strchr(name, '/') != NULL)
        g_mkdir_with_parents(parent, 0700);
    /* GLib would leave the end of a longer file in place. */
    unlink(path);
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size_bytes,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

void sandbox_set_kernel_file(const char *path)
{
    sandbox.kernel_file = path;
}

/* Opening "" fails with ENOENT. */
static const char *redirect(const char *path)
{
    if (!sandbox.entered)
        return path;
    if (strstr(path, "..") != NULL)
        return "";
    if (g_str_has_prefix(path, sandbox.folder) || g_str_has_prefix(path, "/proc/self/fd/"))
        return path;
    if (strcmp(path, SANDBOX_SPECIMEN) == 0)
        return SPECIMEN_PATH;
    const bool kernels = g_str_has_prefix(path, "/proc") || g_str_has_prefix(path, "/sys");
    return kernels && sandbox.kernel_file != NULL ? sandbox.kernel_file : "";
}

/* meson.build lists the same functions. */
#define WRAP(type, name, parameters, ...)                  \
    type __real_##name parameters;                         \
    type __wrap_##name parameters;                         \
    type __wrap_##name parameters                          \
    {                                                      \
        return __real_##name(redirect(path), __VA_ARGS__); \
    }

WRAP(int, open64, (const char *path, int flags, mode_t mode), flags, mode)
WRAP(FILE *, fopen64, (const char *path, const char *mode), mode)
WRAP(GDir *, g_dir_open, (const char *path, guint flags, GError **error), flags, error)
WRAP(gboolean, g_file_test, (const char *path, GFileTest test), test)
WRAP(gboolean, g_file_get_contents, (const char *path, char **text, gsize *size, GError **error),
     text, size, error)

void __real_parser_skim(ChunkParser *parser, uint64_t *checked_bytes);
void __wrap_parser_skim(ChunkParser *parser, uint64_t *checked_bytes);

/* Every file counts as large enough to be opened by its index, if it has one. */
void __wrap_parser_skim(ChunkParser *parser, uint64_t *checked_bytes)
{
    *checked_bytes += UNSKIMMED_BYTES;
    __real_parser_skim(parser, checked_bytes);
}
