/*
 * The whole screen apart from the terminal: it takes input events and chunks, and draws on a
 * canvas. It holds the state that views share, and a stack of open views, of which the top one is
 * shown between the header and the footer. A key becomes a Request, which the top view gets first;
 * the app handles what the view leaves.
 */
#pragma once

#include "../state/charts.h"
#include "../state/output.h"
#include "alerts.h"
#include "drilltop/query/code_loader.h"
#include "prompt.h"
#include "save_job.h"
#include "view.h"

/* Figures in the header that are too costly, or too unsteady, to compute for each frame. */
typedef struct {
    const Profile *profile; /* the profile that `losses` belong to, or NULL */
    Losses losses;
    bool more_losses;           /* losses have arrived since they were summed */
    uint64_t losses_refresh_ns; /* they are not summed again before this */
    uint64_t measured_ns;
    uint64_t cpu_ns;
    double own_cpu_percent;
} HeaderStats;

struct App {
    const UiOptions *options;
    const ViewClass *const *view_classes;
    Store *store;
    Canvas canvas;
    Timeline timeline;
    Charts charts;
    TimeRange baseline; /* for diffs; if empty, the time just before the window is used */
    GPtrArray *views;   /* the last is shown; the first is the charts */
    Prompt prompt;
    CommandOutput *output; /* NULL unless there is a command */
    SaveJob save_job;
    Alerts alerts;
    CodeLoader *code_loader;
    HeaderStats stats;
    CachedTally latest_tally;
    const char *profile;     /* chosen by the user, and interned; NULL follows the chart */
    const Profile *in_view;  /* the profile that was drawn last, or NULL */
    uint64_t names_revision; /* changes when names arrive */
    uint32_t notices_read;   /* notices before this index have left the charts' banner */
    uint32_t notices_shown;  /* notices before this index have been shown as a message */
    char *message;           /* NULL when there is none */
    Role message_role;
    uint64_t message_until_ns;
    uint64_t now_ns;  /* of the frame being drawn */
    uint64_t wake_ns; /* when to draw again although nothing has happened */
    bool repaint;     /* the user has asked for it */
    bool quit;
    /* Called during queries; true interrupts them. NULL lets them finish. */
    bool (*out_of_time)(void *user);
    void *out_of_time_user;
    /*
     * Counts interrupted queries. After the first, all are interrupted until the next key or frame.
     */
    uint32_t interruptions;
    bool waiting; /* the view lacks a result that its keys need */
};

/* `view_classes` ends in NULL. The first is opened at once, and the others by their keys. */
void app_init(App *app, const UiOptions *options, const ViewClass *const *view_classes);
/* Also waits for a save that is in progress. */
void app_clear(App *app);

void app_input(App *app, const InputEvent *input);
/*
 * The index of the typed-ahead input to handle next; the ones before it are to be dropped. While
 * the view is `waiting`, only Esc and q get through, and otherwise this gives -1.
 */
int app_next_input(const App *app, const InputEvent *typed, guint count);
/* Returns whether the screen may have to change. */
bool app_add_chunk(App *app, Chunk *chunk);
/* Draws on the canvas, which the caller has blanked. Interrupted queries leave parts out. */
void app_draw(App *app, uint64_t now_ns);

View *app_view(const App *app);
View *app_open(App *app, const ViewClass *class);
/* Both free the view that is shown, so it must not touch its state afterwards. */
void app_close_view(App *app);
void app_return_to_charts(App *app);
void app_request(App *app, Request request);

/* Shows a line above the footer for a few seconds, or until the next key. */
void app_show_message(App *app, Role role, const char *format, ...) G_GNUC_PRINTF(3, 4);
void app_wake_at(App *app, uint64_t time_ns);
/*
 * The scope with the profile that the user chose, if any. It also notes that profile for the
 * header.
 */
Scope app_scope(App *app, const Scope *scope);
/* Calls cached_tally_update() with app_scope(), and schedules a frame for the next refresh. */
bool app_update_tally(App *app, CachedTally *cached, const Scope *scope);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(App, app_clear)
