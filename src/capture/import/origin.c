#include "origin.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

#define OWN_KALLSYMS "/proc/kallsyms"
/* perf's clock is not steered as CLOCK_MONOTONIC is, which NTP does by 1 part in 2,000 at most. */
#define CLOCK_SLACK_NS (2 * NS_PER_S)
#define CLOCK_DRIFT_RATIO 2000

static char *listed_build_id(const Contents *contents, const char *path)
{
    const BuildId *id = g_hash_table_lookup(contents->build_ids, path);
    return id != NULL && id->size_bytes > 0 ? file_format_build_id(id->bytes, id->size_bytes)
                                            : NULL;
}

static char *own_kernel_build_id(void)
{
    g_autofree char *notes = NULL;
    gsize size_bytes = 0;
    g_file_get_contents("/sys/kernel/notes", &notes, &size_bytes, NULL);
    return elf_notes_build_id(cursor_over(notes, size_bytes), sizeof(uint32_t));
}

/* 0 where the symbol is absent or its address hidden. */
static uint64_t find_symbol(const char *kallsyms_path, const char *name)
{
    FILE *file = name != NULL ? fopen(kallsyms_path, "re") : NULL;
    if (file == NULL)
        return 0;
    g_autofree char *ending = g_strdup_printf(" %s\n", name);
    uint64_t address = 0;
    for (char line[1024]; address == 0 && fgets(line, sizeof line, file) != NULL;)
        if (g_str_has_suffix(line, ending))
            address = strtoull(line, NULL, 16);
    fclose(file);
    return address;
}

/* Without a date in the file, the latest that the capture can have ended. */
static uint64_t estimate_wall_offset(const Contents *contents, const PerfFile *input,
                                     bool same_host)
{
    if (contents->has_date)
        return contents->wall_offset_ns;
    uint64_t ended_ns = (uint64_t)input->modified_ns;
    const uint64_t now_ns = clock_now_ns();
    const uint64_t last_ns = contents->span.to_ns + CLOCK_SLACK_NS + now_ns / CLOCK_DRIFT_RATIO;
    if (same_host && last_ns < now_ns && contents->skipped.counts[SKIPPED_TIME] == 0)
        ended_ns = MIN(ended_ns, (uint64_t)clock_wall_ns() - (now_ns - last_ns));
    return ended_ns - contents->span.to_ns;
}

static bool ended_since_boot(const RecordingOrigin *origin, const Contents *contents)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    const uint64_t age_ns =
        (uint64_t)clock_wall_ns() - (contents->span.to_ns + origin->wall_offset_ns);
    return (int64_t)age_ns / (int64_t)NS_PER_S <= uptime.tv_sec;
}

/* A kernel lies elsewhere in each boot, so a symbol list from another boot has to be shifted. */
static bool try_kallsyms(RecordingOrigin *origin, const Contents *contents, const char *path)
{
    const uint64_t address = find_symbol(path, contents->kernel_anchor);
    if (address == 0 || contents->kernel_anchor_address == 0)
        return false;
    origin->kallsyms_path = g_strdup(path);
    origin->machine.kernel.shift = address - contents->kernel_anchor_address;
    return true;
}

static void match_kernel(RecordingOrigin *origin, const Contents *contents, bool same_release)
{
    g_autofree char *wanted = listed_build_id(contents, KERNEL_PATH);
    g_autofree char *own = own_kernel_build_id();
    const bool same_build = wanted != NULL && g_strcmp0(wanted, own) == 0;
    RecordedKernel *kernel = &origin->machine.kernel;
    kernel->same_boot = origin->same_host && (wanted != NULL ? same_build : same_release) &&
                        ended_since_boot(origin, contents);
    origin->machine.files.has_own_vdso = same_build || kernel->same_boot;
    if ((same_build || kernel->same_boot) && try_kallsyms(origin, contents, OWN_KALLSYMS)) {
        kernel->same_boot = kernel->same_boot && kernel->shift == 0;
        if (!same_build && !kernel->same_boot) {
            g_clear_pointer(&origin->kallsyms_path, g_free);
            origin->machine.files.has_own_vdso = false;
        }
    } else if (wanted != NULL) {
        g_autofree char *path =
            g_strdup_printf("%s/%.2s/%s/kallsyms", origin->cache_folder, wanted, wanted + 2);
        kernel->same_boot = false;
        try_kallsyms(origin, contents, path);
    }
    kernel->kallsyms_path = origin->kallsyms_path;
    kernel->modules = (const void *)contents->kernel_modules->data;
    kernel->module_count = contents->kernel_modules->len;
}

static void choose_unwinder(RecordingOrigin *origin, const Contents *contents, const char *arch)
{
    const bool is_arm64 = strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0;
    origin->machine.machine = is_arm64 ? UNWIND_ARM64 : UNWIND_X86_64;
    origin->unwinds = is_arm64 || strstr(arch, "86") != NULL;
    const PerfEvent *event;
    for (uint32_t i = 0; origin->unwinds && (event = events_at(&contents->events, i)) != NULL; i++)
        if (event->samples > 0 && (event->source.attr.sample_type & PERF_SAMPLE_STACK_USER))
            origin->machine.register_mask = event->source.attr.sample_regs_user;
}

void origin_init(RecordingOrigin *origin, const Contents *contents, const PerfFile *input)
{
    struct utsname own = {0};
    uname(&own);
    *origin = (RecordingOrigin){
        /* A file that was cut off has lost its host's name, but inode numbers can still tell. */
        .same_host = contents->host == NULL || strcmp(contents->host, own.nodename) == 0,
        .cache_folder = g_build_filename(g_get_home_dir(), ".debug", ".build-id", NULL),
        .vdso_build_id = listed_build_id(contents, "[vdso]"),
    };
    origin->wall_offset_ns = estimate_wall_offset(contents, input, origin->same_host);
    origin->machine.files = (RecordedFiles){
        .cache_folder = origin->cache_folder,
        .vdso_build_id = origin->vdso_build_id,
        .clock_offset_ns = origin->wall_offset_ns - (uint64_t)clock_wall_ns() + clock_now_ns(),
    };
    match_kernel(origin, contents, g_strcmp0(contents->release, own.release) == 0);
    choose_unwinder(origin, contents, contents->arch != NULL ? contents->arch : own.machine);
}

void origin_clear(RecordingOrigin *origin)
{
    g_free(origin->cache_folder);
    g_free(origin->kallsyms_path);
    g_free(origin->vdso_build_id);
}

void origin_identify(const RecordingOrigin *origin, const Contents *contents, MapRecord *map)
{
    const BuildId *id = g_hash_table_lookup(contents->build_ids, map->path);
    if (map->build_id_bytes == 0 && id != NULL) {
        map->build_id = id->bytes;
        map->build_id_bytes = id->size_bytes;
    }
    if (!origin->same_host)
        map->inode = 0;
}
