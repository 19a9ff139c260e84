#include "drilltop/sampler/sysfs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/cpu_list.h"

#define FORMAT_PATH(path, format)                 \
    va_list arguments;                            \
    va_start(arguments, format);                  \
    (path) = g_strdup_vprintf(format, arguments); \
    va_end(arguments)

char *sysfs_text(const char *path_format, ...)
{
    g_autofree char *path = NULL;
    FORMAT_PATH(path, path_format);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

int64_t sysfs_number(int64_t fallback, const char *path_format, ...)
{
    g_autofree char *path = NULL;
    FORMAT_PATH(path, path_format);
    g_autofree char *text = sysfs_text("%s", path);
    gint64 number = fallback;
    if (text != NULL)
        g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL);
    return number;
}

int sysfs_open_tracefs(void)
{
    /* Not access(), which leaves out the capabilities of anyone but root. */
    if (stat("/sys/kernel/tracing/events", &(struct stat){0}) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    /* This mount is attached nowhere, so nobody else sees it and it ends with its descriptor. */
    const int system_fd = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (system_fd < 0)
        return -1;
    const int mount_fd = fsconfig(system_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                             ? fsmount(system_fd, FSMOUNT_CLOEXEC, 0)
                             : -1;
    close(system_fd);
    return mount_fd;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *sysfs_list(const char *path_format, ...)
{
    g_autofree char *path = NULL;
    FORMAT_PATH(path, path_format);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

GArray *sysfs_present_cpus(void)
{
    GArray *cpus = g_array_new(false, false, sizeof(uint32_t));
    g_autofree char *text = sysfs_text("/sys/devices/system/cpu/present");
    if (text == NULL)
        text = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    const char *list = text;
    for (uint64_t first, last; cpu_list_next_range(&list, &first, &last);)
        for (uint32_t cpu = (uint32_t)first; cpu <= last; cpu++)
            g_array_append_val(cpus, cpu);
    return cpus;
}
