/* What people write to set drilltop up. The first byte says which kind the rest is. */
#include <getopt.h>

#include "cli/options/options.h"
#include "drilltop/query/ratio.h"
#include "drilltop/report/export.h"
#include "drilltop/sampler/event.h"
#include "fuzz.h"
#include "sandbox.h"
#include "ui/terminal/theme.h"

#define ALL_GROUPS UINT32_MAX

static void read_config(const char *bytes, size_t size_bytes)
{
    g_auto(Options) options = options_defaults();
    options.config = g_strdup(sandbox_put("config.ini", bytes, size_bytes));
    g_autoptr(GError) error = NULL;
    fuzz_check_outcome(config_apply(&options, ALL_GROUPS, &error), &error);
}

static void read_theme(const char *bytes, size_t size_bytes)
{
    static const int color_counts[] = {0, 8, 16, 256};
    g_autoptr(GError) error = NULL;
    g_autoptr(Theme) theme = theme_load(sandbox_put("theme.ini", bytes, size_bytes), &error);
    fuzz_check_outcome(theme != NULL, &error);
    for (Role role = 0; theme != NULL && role < ROLE_COUNT; role++) {
        for (size_t i = 0; i < G_N_ELEMENTS(color_counts); i++) {
            const Style style = theme_style(theme, role, ROLE_ROW, color_counts[i]);
            g_assert_cmpint(MAX(style.foreground, style.background), <, color_counts[i]);
        }
    }
}

/* An argument a line. */
static void read_arguments(const char *text, G_GNUC_UNUSED size_t size_bytes)
{
    g_autofree char *whole = g_strconcat("drilltop\n", text, NULL);
    g_auto(GStrv) words = g_strsplit(whole, "\n", -1);
    g_auto(Options) options = options_defaults();
    g_autoptr(GError) error = NULL;
    optind = 0;
    fuzz_check_outcome(
        arguments_parse(&options, ALL_GROUPS, (int)g_strv_length(words), words, &error), &error);
    g_autoptr(GArray) labels = export_labels((const char *const *)words + 1, "host", &error);
    fuzz_check_outcome(labels != NULL, &error);
}

static const char *pmu_folder(void)
{
    static const char *const files[][2] = {
        {"pmus/cpu/type", "4"},
        {"pmus/cpu/cpus", "0-3,8"},
        {"pmus/cpu/format/event", "config:0-7,32-35"},
        {"pmus/cpu/format/umask", "config:8-15"},
        {"pmus/cpu/format/ldlat", "config1:0-15"},
        {"pmus/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
        {"pmus/atom/type", "10"},
        {"pmus/atom/cpus", "4-7"},
    };
    static const char *folder;
    for (size_t i = 0; folder == NULL && i < G_N_ELEMENTS(files); i++)
        sandbox_put(files[i][0], files[i][1], strlen(files[i][1]));
    return folder = sandbox_path("pmus");
}

static void read_event(const char *text, G_GNUC_UNUSED size_t size_bytes)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
    event_split(text, specs);
    if (specs->len == 0)
        return;
    const RatioTerm terms[] = {{specs->pdata[0], UNIT_COUNT},
                               {specs->pdata[specs->len - 1], UNIT_COUNT}};
    ratio_find(terms, G_N_ELEMENTS(terms), 0, &(Ratio){0});
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) encodings = event_encode_sampled(specs->pdata[0], pmu_folder(), &error);
    fuzz_check_outcome(encodings != NULL, &error);
}

static void run(const char *bytes, size_t size_bytes)
{
    static void (*const readers[])(const char *, size_t) = {read_config, read_theme, read_arguments,
                                                            read_event};
    if (size_bytes > 0)
        readers[(uint8_t)bytes[0] % G_N_ELEMENTS(readers)](bytes + 1, size_bytes - 1);
}

static void add_seeds(GPtrArray *seeds)
{
    static const char *const texts[] = {
        "0\xef\xbb\xbf[drilltop]\r\ninterval = 100ms ; often\nFrequency=999Hz\nhistory = '1.5 "
        "GiB'\n"
        "no_pmu = yes\ntheme = light\nevent = cycles, cpu/event=1,umask=2/\nprofile = db\n",
        "0charts = cpu.*\ndebug-dir = ~/debug\nprofile = cpu\n[profile \"my db\"]\n"
        "description = locks\nevents = cs\nchart = disk.*\n[profile.io]\ncharts = mem.used\n",
        "1[theme]\nbase = mono\n[colors]\ntext = #c0c0c0 on black # plain\nrow = reverse, bold\n"
        "[16-colours]\nflame_kernel = bright-red on 12 underline\n",
        "2-F999\n--duration=1h30m\n-p\n1, 2\n--address\n0x1a40-1b00\n--min-percent\n1.5%\n"
        "--stack-size\n16K\n--debuginfod=no\n-e\na,b\nfile\n--\nmake",
        "2--limt\n3",
        "2--label\nsite=a\n--trigger\ncpu.busy > 90\n--max-size\n1G",
        "2site = a b\nhost=c",
        "3cycles:upp,instructions",
        "3cpu/event=0x3c,umask=1,period=1000/k",
        "3mem-loads/ldlat=30/P",
        "3perf::PERF_COUNT_HW_CPU_CYCLES:u",
        "3L1-dcache-load-misses/freq=99/",
        "3r1a8:GH",
        NULL,
    };
    fuzz_add_texts(seeds, texts);
}

const FuzzTarget settings_target = {"settings", run, add_seeds};
