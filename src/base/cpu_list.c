#include "drilltop/base/cpu_list.h"

#include <glib.h>

bool cpu_list_next_range(const char **list, uint64_t *first, uint64_t *last)
{
    if (!g_ascii_isdigit(**list))
        return false;
    char *end;
    *first = *last = g_ascii_strtoull(*list, &end, 10);
    if (*end == '-')
        *last = g_ascii_strtoull(end + 1, &end, 10);
    *list = *end == ',' ? end + 1 : end;
    return true;
}

bool cpu_list_has(const char *list, uint32_t cpu)
{
    if (list == NULL)
        return true;
    for (uint64_t first, last; cpu_list_next_range(&list, &first, &last);)
        if (first <= cpu && cpu <= last)
            return true;
    return false;
}

bool cpu_is_nohz_full(uint32_t cpu)
{
    /* With no such CPUs the file is missing or empty, or reads "(null)". */
    g_autofree char *list = NULL;
    return g_file_get_contents("/sys/devices/system/cpu/nohz_full", &list, NULL, NULL) &&
           cpu_list_has(list, cpu);
}
