#include "machine.h"

#include <glib.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

char *machine_describe(void)
{
    struct utsname system = {0};
    uname(&system);
    return g_strdup_printf("drilltop " DRILLTOP_VERSION " on Linux %s, %s, %ld CPUs, as uid %u",
                           system.release, system.machine, sysconf(_SC_NPROCESSORS_ONLN),
                           geteuid());
}

/* The first match of `pattern` in the file. */
static void log_line_of(const char *path, const char *pattern)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error)) {
        g_debug("%s", error->message);
        return;
    }
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *line =
        g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
    if (line != NULL)
        g_debug("%s: %s", path, g_strstrip(g_strdelimit(line, "\t", ' ')));
}

void machine_log_settings(void)
{
    static const char *const facts[][2] = {
        {"/etc/os-release", "PRETTY_NAME.*"},
        {"/proc/cpuinfo", "(model name|CPU part).*"},
        {"/proc/meminfo", "MemTotal.*"},
        {"/proc/self/status", "CapEff.*"},
        {"/proc/self/status", "Seccomp:.*"},
        {"/proc/self/limits", "Max locked memory.*"},
        {"/proc/self/limits", "Max open files.*"},
        {"/proc/sys/kernel/perf_event_paranoid", ".+"},
        {"/proc/sys/kernel/perf_event_mlock_kb", ".+"},
        {"/proc/sys/kernel/perf_event_max_sample_rate", ".+"},
        {"/proc/sys/kernel/kptr_restrict", ".+"},
    };
    g_debug("glibc %s, GLib %u.%u.%u", gnu_get_libc_version(), glib_major_version,
            glib_minor_version, glib_micro_version);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        log_line_of(facts[i][0], facts[i][1]);
    for (const char *const *name = (const char *[]){"TERM", "LANG", "LC_ALL", "TZ", NULL};
         *name != NULL; name++)
        if (g_getenv(*name) != NULL)
            g_debug("%s=%s", *name, g_getenv(*name));
}
