#include "drilltop/model/check.h"

#include <stdbool.h>
#include <string.h>

static void check_clear(void *element)
{
    Check *check = element;
    g_free(check->detail);
    g_free(check->fix);
}

GArray *checks_new(void)
{
    GArray *checks = g_array_new(false, false, sizeof(Check));
    g_array_set_clear_func(checks, check_clear);
    return checks;
}

void checks_add(GArray *checks, const char *name, CheckStatus status, const char *fix,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const Check check = {name, status, g_strdup_vprintf(format, arguments), g_strdup(fix)};
    va_end(arguments);
    g_debug("check %s: %s", name, check.detail);
    g_array_append_val(checks, check);
}

void checks_add_notice(GArray *checks, const char *name, CheckStatus status, const char *text)
{
    const char *colon = strstr(text, ": sudo ");
    colon = colon != NULL ? colon : strstr(text, ": docker ");
    checks_add(checks, name, status, colon != NULL ? colon + strlen(": ") : NULL, "%s", text);
}
