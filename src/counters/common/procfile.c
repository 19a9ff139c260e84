#include "drilltop/counters/procfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drilltop/base/cpu_list.h"

#define CPU_FILE "/sys/devices/system/cpu/cpu%u/%s"

struct ProcFile {
    char *path;
    int fd;
    char *text;
    size_t size_bytes;
};

ProcFile *procfile_open(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    ProcFile *file = g_new(ProcFile, 1);
    *file = (ProcFile){g_strdup(path), fd, g_malloc(4096), 4096};
    if (procfile_read(file) != NULL)
        return file;
    const int errnum = errno;
    procfile_close(file);
    errno = errnum;
    return NULL;
}

void procfile_close(ProcFile *file)
{
    close(file->fd);
    g_free(file->path);
    g_free(file->text);
    g_free(file);
}

/* The files that LXC lays over /proc cannot seek, so they are opened again. */
static bool rewind_file(ProcFile *file)
{
    if (lseek(file->fd, 0, SEEK_SET) == 0)
        return true;
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    close(file->fd);
    file->fd = fd;
    return true;
}

char *procfile_read(ProcFile *file)
{
    if (!rewind_file(file))
        return NULL;
    size_t length = 0;
    ssize_t got;
    /* A short read is not the end: the kernel gives about a page at a time. */
    while ((got = read(file->fd, file->text + length, file->size_bytes - length)) > 0) {
        length += (size_t)got;
        if (length == file->size_bytes) {
            file->size_bytes *= 2;
            file->text = g_realloc(file->text, file->size_bytes);
        }
    }
    file->text[length] = '\0';
    return got == 0 ? file->text : NULL;
}

bool procfile_parse_numbers(const char *line, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        line += strspn(line, " \t");
        if (!g_ascii_isdigit(*line))
            return false;
        char *end;
        errno = 0;
        numbers[i] = strtoull(line, &end, 10);
        if (errno == ERANGE)
            return false;
        line = end;
    }
    return true;
}

const char *procfile_number_after(const char *text, const char *label, uint64_t *number)
{
    const char *found = strstr(text, label);
    if (found == NULL)
        return NULL;
    found += strlen(label);
    return procfile_parse_numbers(found, number, 1) ? found : NULL;
}

bool procfile_field(const char *text, const char *name, uint64_t *number)
{
    for (const char *found = text; (found = strstr(found, name)) != NULL; found++) {
        const char *after = found + strlen(name);
        if ((found == text || found[-1] == '\n') && (*after == ':' || *after == ' '))
            return procfile_parse_numbers(after + 1, number, 1);
    }
    return false;
}

bool procfile_exists(const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    return access(path, F_OK) == 0;
}

bool procfile_cpu_number(uint32_t cpu, const char *name, uint64_t *number)
{
    g_autofree char *text = sysfs_text(CPU_FILE, cpu, name);
    return text != NULL && procfile_parse_numbers(text, number, 1);
}

uint32_t procfile_cpu_limit(void)
{
    return (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
}

bool procfile_cpu_is_isolated(uint32_t cpu)
{
    g_autofree char *isolated = sysfs_text("/sys/devices/system/cpu/isolated");
    return cpu_is_nohz_full(cpu) || (isolated != NULL && cpu_list_has(isolated, cpu));
}

bool procfile_any_cpu_has(const char *name)
{
    for (uint32_t cpu = procfile_cpu_limit(); cpu-- > 0;)
        if (procfile_exists(CPU_FILE, cpu, name))
            return true;
    return false;
}
