#include "proc_maps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Takes a number and the one character after it. */
static uint64_t take_number(char **at, int base)
{
    const uint64_t value = strtoull(*at, at, base);
    if (**at != '\0')
        (*at)++;
    return value;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static void handle_line(char *line, GString *path, MapHandler handler, void *user)
{
    MapEvent event = {.start = take_number(&line, 16)};
    event.size_bytes = take_number(&line, 16) - event.start;
    if (strnlen(line, 4) < 4)
        return;
    const bool executable = line[2] == 'x';
    line += 4;
    event.file_offset = take_number(&line, 16);
    event.device_major = (uint32_t)take_number(&line, 16);
    event.device_minor = (uint32_t)take_number(&line, 16);
    event.inode = take_number(&line, 10);
    line[strcspn(line, "\n")] = '\0';
    g_string_assign(path, line + strspn(line, " "));
    g_string_replace(path, "\\012", "\n", 0);
    event.path = path->str;
    handler(&event, executable, user);
}

bool proc_maps_read(int32_t pid, MapHandler handler, void *user)
{
    g_autofree char *name = g_strdup_printf("/proc/%d/maps", pid);
    FILE *maps = fopen(name, "re");
    if (maps == NULL)
        return false;
    g_autoptr(GString) path = g_string_new(NULL);
    char *line = NULL;
    size_t capacity = 0;
    bool any = false;
    for (; getline(&line, &capacity, maps) > 0; any = true)
        handle_line(line, path, handler, user);
    free(line);
    fclose(maps);
    return any;
}
