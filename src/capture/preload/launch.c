#include "launch.h"

#include <unistd.h>

#include "drilltop/base/error.h"
#include <src/capture/preload/preload_paths.h>

/* Beside the running program, so that a build tree and a moved installation use their own. */
static char *find_library_folder(const char *name, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(program != NULL ? program : "/");
    const char *const places[] = {"src/preload", ("../" PRELOAD_DIR), INSTALLED_PRELOAD_DIR};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_canonicalize_filename(places[i], home);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&folder);
    }
    error_set(error, ERROR_FAILED,
              "cannot find %s in %s; run `meson install`, or build all targets", name, places[2]);
    return NULL;
}

static void prepend(char ***environment, const char *variable, const char *item)
{
    const char *others = g_environ_getenv(*environment, variable);
    g_autofree char *value =
        g_strjoin(":", item, others != NULL && others[0] != '\0' ? others : NULL, NULL);
    *environment = g_environ_setenv(*environment, variable, value, true);
}

bool launch_add_library(const char *feature, char ***environment, GError **error)
{
    g_autofree char *name = g_strdup_printf("libdrilltop-%s.so", feature);
    g_autofree char *folder = find_library_folder(name, error);
    if (folder == NULL)
        return false;
    if (strpbrk(folder, ":;$") != NULL)
        return error_set(error, ERROR_FAILED,
                         "the loader cannot take a library from %s; move drilltop to a folder "
                         "without ':', ';' or '$' in its path",
                         folder);
    /* A space ends an item of LD_PRELOAD, but not one of LD_LIBRARY_PATH. */
    const bool spaced = strchr(folder, ' ') != NULL;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (spaced)
        prepend(environment, "LD_LIBRARY_PATH", folder);
    prepend(environment, "LD_PRELOAD", spaced ? name : path);
    return true;
}
