/* Container runtimes and systemd leave their names in the cgroup's path. */
#include "drilltop/query/processes.h"

#define ID_DIGITS 64
#define SHORT_ID_DIGITS 12

/* What stands before an id: in the same folder's name with systemd, else in a folder above. */
static const struct {
    const char *mark;
    const char *runtime;
} runtimes[] = {
    {"cri-containerd", "containerd"},
    {"crio", "crio"},
    {"libpod", "podman"},
    {"kubepods", "k8s"},
    {"docker", "docker"},
};

static char *name_container(const char *path, const char *folder)
{
    const char *id = strrchr(folder, '-');
    id = id != NULL ? id + 1 : folder;
    if (strspn(id, "0123456789abcdef") != ID_DIGITS)
        return NULL;
    const char *runtime = "container";
    for (size_t i = G_N_ELEMENTS(runtimes); i-- > 0;)
        if (strstr(id == folder ? path : folder, runtimes[i].mark) != NULL)
            runtime = runtimes[i].runtime;
    return g_strdup_printf("%s %.*s", runtime, SHORT_ID_DIGITS, id);
}

/* systemd writes "-" and other bytes in a unit's name as \x2d. */
static char *unescape_unit(const char *folder)
{
    GString *name = g_string_new(NULL);
    for (const char *at = folder; *at != '\0'; at++) {
        if (g_str_has_prefix(at, "\\x") && at[2] > '0' && g_ascii_isxdigit(at[2]) &&
            g_ascii_isxdigit(at[3])) {
            g_string_append_c(
                name, (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3])));
            at += 3;
        } else {
            g_string_append_c(name, *at);
        }
    }
    return g_string_free(name, false);
}

char *cgroup_unit_name(const char *path)
{
    static const char *const unit_suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    g_auto(GStrv) folders = g_strsplit(path, "/", -1);
    const char *unit = "";
    /* The outermost container, whatever runs inside it; or else the innermost unit. */
    for (char **folder = folders; *folder != NULL; folder++) {
        char *container = name_container(path, *folder);
        if (container != NULL)
            return container;
        if (g_str_has_prefix(*folder, "lxc.payload."))
            return g_strconcat("lxc ", *folder + strlen("lxc.payload."), NULL);
        if (strcmp(*folder, "lxc") == 0 && folder[1] != NULL)
            return g_strconcat("lxc ", folder[1], NULL);
        for (size_t i = 0; i < G_N_ELEMENTS(unit_suffixes); i++)
            if (g_str_has_suffix(*folder, unit_suffixes[i]))
                unit = *folder;
    }
    return unescape_unit(unit);
}
