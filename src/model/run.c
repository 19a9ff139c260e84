#include "drilltop/model/run.h"

#include <glib.h>
#include <string.h>

char *run_scope_without_arguments(const Run *run)
{
    char *scope = g_strdup(run->scope);
    char *second_word = strchr(scope, ' ');
    const bool has_arguments = !g_str_has_prefix(scope, "pid ") &&
                               !g_str_has_prefix(scope, "comm ") &&
                               !g_str_has_prefix(scope, "cgroup ");
    if (has_arguments && second_word != NULL)
        *strchrnul(second_word + 1, ' ') = '\0';
    return scope;
}
