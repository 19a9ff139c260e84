/*
 * The screen: charts over time, from which the user selects a window and drills down into its
 * samples. It only reads a Store, so a live run and a replay share all their code; UiOptions says
 * which one this is.
 *
 * Each frame is drawn whole on a canvas, a grid of cells in memory, and only the difference goes to
 * the terminal. That lets tests run every view without one. Each folder of src/ui uses only those
 * before it: terminal, state, widgets, app, tabs, views. A view fills the screen, a tab is one way
 * to look at a window of time, and a widget draws a part of either.
 */
#pragma once

#include "drilltop/store/channel.h"
#include "drilltop/store/recorder.h"
#include "drilltop/store/store.h"
#include "drilltop/symbol/options.h"

/* The name that stands, among metric names, for the heat strip: the chart of every CPU's load. */
#define CORES_CHART "cpu.cores"

typedef struct Theme Theme;

/* A built-in theme, one in the user's themes folder, or a file. NULL is the default. */
Theme *theme_load(const char *name, GError **error);
void theme_free(Theme *theme);
/* NULL past the last. */
const char *theme_builtin_name(uint32_t index);

typedef struct {
    Store *store;
    Channel *feed;            /* chunks to add as they come, or NULL */
    bool live;                /* else a replay, with play, pause and speed */
    bool follow;              /* a replay whose file or folder is being written */
    const char *file_name;    /* of a replay */
    TimeRange selection;      /* to start with; may be empty */
    const char *focus;        /* the metric whose chart is chosen at first, or NULL */
    const Recorder *recorder; /* NULL unless recording */
    const char *record_path;  /* the recorder's file, which `w` must not replace; or NULL */
    int command_output_fd;    /* -1 unless a command runs */
    /* Ends the screen when it becomes readable: the run is over, or a signal came. -1 is never. */
    int quit_fd;
    /* Called before Ctrl-Z stops the process and after it has been resumed; or NULL. */
    void (*suspending)(bool stopping, void *user);
    void *suspending_user;
    GAsyncQueue *news; /* lines to tell the user, which the screen frees; or NULL */
    const Theme *theme;
    bool ascii;                /* even where the locale and the terminal could do better */
    const char *const *charts; /* globs over metric names, NULL-terminated; NULL for the defaults */
    SymbolOptions symbols;
    const char *const *source_dirs; /* NULL-terminated, or NULL */
} UiOptions;

/*
 * Runs on /dev/tty until the user quits, quit_fd is readable or the terminal hangs up, and restores
 * the terminal. Every thread must have SIGWINCH, SIGTSTP and SIGCONT blocked: it reads them itself.
 */
bool ui_run(const UiOptions *options, GError **error);

/* The keymap as "keys<TAB>what they do" lines, for --help and the manual. The caller frees it. */
char *ui_describe_keys(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Theme, theme_free)
