/* drilltop import: converts perf.data to a recording, showing its progress. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../messages/say.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/capture/import.h"

typedef struct {
    bool on_terminal;
    int shown_columns; /* of the line that is being rewritten */
    uint64_t said_tenths;
} ProgressLine;

static void ignore_signal(G_GNUC_UNUSED int number)
{
}

/* The Ctrl-C that stops perf record reaches the whole pipeline, before perf has written all its
 * data. So ignore one while receiving. */
static void ignore_one_interrupt(bool wanted)
{
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
        return;
    action.sa_handler = wanted ? ignore_signal : SIG_DFL;
    action.sa_flags = (int)(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, NULL);
}

static void erase_progress(ProgressLine *line)
{
    if (line->shown_columns > 0)
        fprintf(stderr, "\r%*s\r", line->shown_columns, "");
    line->shown_columns = 0;
}

static void show_progress(ImportStage stage, uint64_t done_bytes, uint64_t total_bytes, void *user)
{
    static const char *const verbs[] = {"receiving", "scanning", "importing"};
    ProgressLine *line = user;
    if (done_bytes == 0) {
        ignore_one_interrupt(stage == IMPORT_RECEIVING);
        line->said_tenths = 0;
        return;
    }
    const uint64_t percent = total_bytes > 0 ? 100 * done_bytes / total_bytes : 0;
    const ShortText size = unit_format(UNIT_BYTES, (double)MAX(total_bytes, done_bytes), true);
    g_autofree char *text = total_bytes > 0 ? g_strdup_printf("%s: %" PRIu64 "%% of %s",
                                                              verbs[stage], percent, size.text)
                                            : g_strdup_printf("%s: %s", verbs[stage], size.text);
    if (line->on_terminal) {
        erase_progress(line);
        line->shown_columns = fprintf(stderr, "drilltop: %s", text);
    } else if (stage == IMPORT_CONVERTING && percent / 10 > line->said_tenths) {
        line->said_tenths = percent / 10;
        say("%s", text);
    }
}

static bool check_usage(const Options *options, GError **error)
{
    if (g_strv_length(options->operands) != 1 || options->command != NULL ||
        options->output == NULL)
        return error_set(error, ERROR_USAGE,
                         "name one input and an output: drilltop import PERF_DATA -o FILE");
    if (strcmp(options->operands[0], "-") == 0 && isatty(STDIN_FILENO))
        return error_set(error, ERROR_USAGE, "pipe perf record -o - in, or name a file");
    return printout_check_recording_output(options, options->operands[0], error);
}

static void say_outcome(const Import *import)
{
    Notice notice;
    for (uint32_t i = 0; import_notice(import, i, &notice); i++)
        say("%s", notice.text);
    const Profile *profile;
    uint64_t samples;
    Losses losses;
    for (uint32_t i = 0; (profile = import_profile(import, i, &samples, &losses)) != NULL; i++) {
        g_autofree char *title = strcmp(profile->name, profile->source) == 0
                                     ? g_strdup(profile->name)
                                     : g_strdup_printf("%s (%s)", profile->name, profile->source);
        say("%s: %s sample%s, %s lost, %s skipped", title, unit_format_exact(samples).text,
            samples == 1 ? "" : "s", unit_format_exact(losses.lost).text,
            unit_format_exact(losses.throttled).text);
    }
}

static bool run(const Options *options, GError **error)
{
    if (!check_usage(options, error))
        return false;
    signal(SIGPIPE, SIG_IGN);
    ProgressLine line = {.on_terminal = isatty(STDERR_FILENO)};
    g_autoptr(Import) import =
        import_open(options->operands[0], (ImportProgress){show_progress, &line}, error);
    erase_progress(&line);
    Recorder *recorder =
        import != NULL ? recorder_open(options->output, options->force, error) : NULL;
    if (recorder == NULL)
        return false;

    const SymbolOptions symbols = options_symbols(options);
    import_write(import, &symbols, recorder);
    erase_progress(&line);
    if (!recorder_close(recorder, error))
        return false;
    say_outcome(import);
    return true;
}

const Command command_import = {
    .name = "import",
    .summary = "a recording from perf.data (- is standard input)",
    .synopsis = "PERF_DATA -o FILE [OPTIONS]",
    .verb = "Makes",
    .groups = OPTIONS_GENERAL | OPTIONS_MAKE | OPTIONS_SYMBOLS,
    .run = run,
};
