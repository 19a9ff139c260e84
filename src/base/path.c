#include "drilltop/base/path.h"

#include <glib.h>
#include <sys/stat.h>

#include "drilltop/base/units.h"

char *path_expand_home(const char *path)
{
    return g_str_has_prefix(path, "~/") || strcmp(path, "~") == 0
               ? g_build_filename(g_get_home_dir(), path + 1, NULL)
               : g_strdup(path);
}

bool path_same_file(const char *path, const char *other_path)
{
    struct stat file;
    struct stat other;
    return path != NULL && other_path != NULL && stat(path, &file) == 0 &&
           stat(other_path, &other) == 0 && file.st_dev == other.st_dev &&
           file.st_ino == other.st_ino;
}

char *path_with_size(const char *path)
{
    if (strcmp(path, "-") == 0)
        return g_strdup("standard output");
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return g_strdup(path);
    return g_strdup_printf("%s (%s)", path,
                           unit_format(UNIT_BYTES, (double)status.st_size, true).text);
}
