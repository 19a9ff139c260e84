/* drilltop FILE: shows a recording, a pipe or a growing folder on the screen. */
#include <sys/stat.h>
#include <unistd.h>

#include "../messages/say.h"
#include "../options/times.h"
#include "../run/screen.h"
#include "../run/signals.h"
#include "commands.h"
#include "drilltop/query/resymbolize.h"
#include "drilltop/store/reader.h"
#include "drilltop/trigger/triggers.h"

#define WITHOUT_SCREEN "drilltop report FILE"

static bool has_range(const Options *options)
{
    return options->from != NULL || options->to != NULL;
}

static bool resolve_selection(const Options *options, UiOptions *ui, GError **error)
{
    TimeRange range;
    if (!times_resolve(ui->store, options->from, options->to, &range, error))
        return false;
    const Metric *fired = triggers_find_incident(ui->store, &ui->selection);
    ui->focus = fired != NULL ? fired->name : NULL;
    if (has_range(options))
        ui->selection = range_intersect(range, store_span(ui->store));
    return true;
}

static bool show_file(const Options *options, const char *path, GError **error)
{
    g_autoptr(Store) store = store_open(path, error);
    UiOptions ui = {.store = store, .file_name = path, .command_output_fd = -1};
    if (store == NULL || !resolve_selection(options, &ui, error) ||
        !screen_check(WITHOUT_SCREEN, error) || (ui.quit_fd = signals_open(true, error)) < 0)
        return false;

    const SymbolOptions symbols = options_symbols(options);
    g_autoptr(Resymbolizer) resymbolizer = resymbolizer_start(store, TIME_RANGE_ALL, &symbols);
    ui.feed = resymbolizer_channel(resymbolizer);
    const bool shown = screen_run(options, ui, error);
    close(ui.quit_fd);
    return shown;
}

static void say_preamble(const char *text)
{
    say("from the pipe: %s", text);
}

/* Shows a recording as it arrives. */
static bool show_stream(const Options *options, GError **error)
{
    if (!screen_check(WITHOUT_SCREEN, error))
        return false;
    /* Signals are taken over only after the header arrives. Until then Ctrl-C works as usual, and
     * ssh can use the terminal to ask for a password. */
    g_autoptr(Reader) reader = reader_start(STDIN_FILENO, "standard input", say_preamble, error);
    const int signal_fd = reader != NULL ? signals_open(true, error) : -1;
    if (signal_fd < 0)
        return false;

    g_autoptr(Store) store = store_new(options->history_bytes);
    const UiOptions ui = {
        .store = store,
        .feed = reader_channel(reader),
        .command_output_fd = -1,
        .quit_fd = signal_fd,
    };
    const bool shown = screen_run(options, ui, error);
    close(signal_fd);
    return shown;
}

/* Reads the existing data before the screen starts, so that --from can be resolved. */
static bool show_following(const Options *options, const char *path, GError **error)
{
    if (path == NULL || strcmp(path, "-") == 0)
        return error_set(error, ERROR_USAGE,
                         "--follow needs a folder or a file; a pipe is followed without it");
    g_autoptr(Follower) follower = follower_open(path, options->history_bytes, error);
    if (follower == NULL || !screen_check(WITHOUT_SCREEN, error))
        return false;
    g_autoptr(Store) store = store_new(options->history_bytes);
    for (Chunk *chunk; (chunk = follower_next(follower)) != NULL; chunk_unref(chunk))
        store_add_chunk(store, chunk);
    UiOptions ui = {.store = store, .follow = true, .file_name = path, .command_output_fd = -1};
    if (!resolve_selection(options, &ui, error) || (ui.quit_fd = signals_open(true, error)) < 0)
        return false;

    g_autoptr(Reader) reader = reader_follow(g_steal_pointer(&follower), error);
    ui.feed = reader != NULL ? reader_channel(reader) : NULL;
    const bool shown = reader != NULL && screen_run(options, ui, error);
    close(ui.quit_fd);
    return shown;
}

static bool run(const Options *options, GError **error)
{
    const char *path = options->replay != NULL ? options->replay : options->operands[0];
    if (g_strv_length(options->operands) + (options->replay != NULL) > 1 ||
        options->command != NULL)
        return error_set(error, ERROR_USAGE,
                         "name one recording to replay, or put a command to run after --");
    if (options->follow)
        return show_following(options, path, error);
    if (strcmp(path, "-") != 0)
        return show_file(options, path, error);

    if (isatty(STDIN_FILENO))
        return error_set(error, ERROR_USAGE, "pipe a recording in, or name a file");
    /* --from and --to can be resolved only once the whole recording has been read. */
    struct stat status;
    if (has_range(options) || (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode)))
        return show_file(options, path, error);
    return show_stream(options, error);
}

const Command command_replay = {
    .summary = "a replay",
    .groups = OPTIONS_GENERAL | OPTIONS_REPLAY | OPTIONS_RANGE | OPTIONS_SCREEN | OPTIONS_SYMBOLS,
    .run = run,
};
