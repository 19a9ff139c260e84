#include "drilltop/counters/procfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct ProcFile {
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
    *file = (ProcFile){.fd = fd, .text = g_malloc(4096), .size_bytes = 4096};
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
    g_free(file->text);
    g_free(file);
}

char *procfile_read(ProcFile *file)
{
    size_t length = 0;
    ssize_t got;
    /* A short read is not the end: the kernel gives about a page at a time. */
    while ((got = pread(file->fd, file->text + length, file->size_bytes - length, (off_t)length)) >
           0) {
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
        char *end;
        numbers[i] = strtoull(line, &end, 10);
        if (end == line)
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

bool procfile_cpu_number(uint32_t cpu, const char *name, uint64_t *number)
{
    g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%u/%s", cpu, name);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && procfile_parse_numbers(text, number, 1);
}

uint32_t procfile_cpu_limit(void)
{
    return (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
}

bool procfile_any_cpu_has(const char *name)
{
    uint64_t number;
    for (uint32_t cpu = procfile_cpu_limit(); cpu-- > 0;)
        if (procfile_cpu_number(cpu, name, &number))
            return true;
    return false;
}
