#include "bars.h"

#include <math.h>

#include "../widgets/captions.h"
#include "drilltop/base/text.h"

#define OWN_CPU_PERIOD_NS (3 * NS_PER_S)
#define LOSSES_COST_RATIO 100
#define HEADER_MAX_ITEMS 12
#define ITEM_GAP 2
/* A longer item is cut, unless the screen is wide. */
#define ITEM_COLUMNS 28

/* On a narrow screen, the items of lowest priority are dropped first. */
typedef enum {
    PRIORITY_LOW,
    PRIORITY_MEDIUM,
    PRIORITY_HIGH,
    PRIORITY_ALWAYS,
} Priority;

typedef struct {
    char *safe;
    Role role;
    Priority priority;
} HeaderItem;

typedef struct {
    HeaderItem items[HEADER_MAX_ITEMS];
    size_t count;
    bool ascii;
    int item_columns; /* at most */
} HeaderBar;

G_GNUC_PRINTF(4, 5)
static void add(HeaderBar *header, Priority priority, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_safe(raw, header->ascii);
    header->items[header->count++] =
        (HeaderItem){text_cut(safe, (size_t)header->item_columns, "…"), role, priority};
}

static void add_state(HeaderBar *header, App *app)
{
    const Timeline *timeline = &app->timeline;
    const RunSpan *newest = store_run_span_at(app->store, UINT64_MAX);
    const bool ended = newest != NULL && newest->closed;
    const uint64_t silence_ns = alerts_silence_ns(app);
    if (silence_ns > 0 && !ended)
        add(header, PRIORITY_ALWAYS, ROLE_DANGER, "NO DATA %s s",
            unit_format_exact(silence_ns / NS_PER_S).text);
    else if (app->options->follow && timeline->following)
        add(header, PRIORITY_ALWAYS, ended ? ROLE_WARNING : ROLE_GOOD, "FOLLOW%s",
            ended ? " ended" : "");
    else if (timeline->growing && timeline->following)
        add(header, PRIORITY_ALWAYS, ROLE_GOOD, "%s", app->options->live ? "LIVE" : "STREAM");
    else if (timeline->growing)
        add(header, PRIORITY_ALWAYS, ROLE_WARNING, "PAUSED");
    else
        add(header, PRIORITY_ALWAYS, timeline->playing ? ROLE_GOOD : ROLE_WARNING, "REPLAY %s %gx",
            timeline->playing ? "playing" : "paused", ldexp(1, timeline->speed_log2));
    if (app->options->file_name != NULL) {
        g_autofree char *name = g_path_get_basename(app->options->file_name);
        add(header, PRIORITY_LOW, ROLE_TEXT, "%s", name);
    }
    const Recorder *recorder = app->options->recorder;
    if (recorder != NULL && recorder_failure(recorder) != NULL)
        add(header, PRIORITY_ALWAYS, ROLE_DANGER, "rec stopped (m)");
    else if (recorder != NULL && recorder_trouble(recorder) != 0)
        add(header, PRIORITY_ALWAYS, ROLE_DANGER, "rec: %s",
            g_strerror(recorder_trouble(recorder)));
    else if (recorder != NULL)
        add(header, PRIORITY_HIGH, ROLE_DANGER, "%s rec %s", header->ascii ? "*" : "●",
            unit_format(UNIT_BYTES, (double)recorder_size_bytes(recorder), true).text);
}

/* Brings the profile's losses up to date. False where they are not known yet. */
static bool sum_losses(App *app, const Profile *profile)
{
    HeaderStats *stats = &app->stats;
    if (stats->profile == profile &&
        (!stats->more_losses || app->now_ns < stats->losses_refresh_ns)) {
        app_wake_at(app, stats->more_losses ? stats->losses_refresh_ns : UINT64_MAX);
        return true;
    }
    const uint64_t began_ns = clock_now_ns();
    const Losses losses = store_losses(app->store, profile, TIME_RANGE_ALL);
    if (store_interrupted(app->store))
        return stats->profile == profile;
    stats->profile = profile;
    stats->losses = losses;
    stats->more_losses = false;
    stats->losses_refresh_ns = app->now_ns + refresh_delay_ns(began_ns, 0, LOSSES_COST_RATIO);
    return true;
}

static void add_sampling(HeaderBar *header, App *app)
{
    const Profile *profile = app->in_view;
    if (profile == NULL) {
        add(header, PRIORITY_HIGH, ROLE_FAINT, "no samples");
        return;
    }
    if (profile->frequency_hz > 0)
        add(header, PRIORITY_HIGH, ROLE_TEXT, "%s %u Hz", profile->source, profile->frequency_hz);
    else
        add(header, PRIORITY_HIGH, ROLE_TEXT, "%s", profile->source);
    if (!sum_losses(app, profile))
        return;
    const uint64_t lost = app->stats.losses.lost;
    add(header, lost > 0 ? PRIORITY_HIGH : PRIORITY_MEDIUM, lost > 0 ? ROLE_WARNING : ROLE_FAINT,
        "lost %s", unit_format_exact(lost).text);
}

static void add_own_cpu(HeaderBar *header, App *app)
{
    HeaderStats *stats = &app->stats;
    if (stats->measured_ns == 0 || app->now_ns - stats->measured_ns >= OWN_CPU_PERIOD_NS) {
        const uint64_t cpu_ns = clock_cpu_ns();
        stats->own_cpu_percent = stats->measured_ns == 0
                                     ? NAN
                                     : 100.0 * (double)(cpu_ns - stats->cpu_ns) /
                                           (double)(app->now_ns - stats->measured_ns);
        stats->cpu_ns = cpu_ns;
        stats->measured_ns = app->now_ns;
    }
    if (!isnan(stats->own_cpu_percent))
        add(header, PRIORITY_MEDIUM, ROLE_FAINT, "self %.1f%%", stats->own_cpu_percent);
}

static void drop_to_fit(HeaderBar *header, int width)
{
    int used = 0;
    for (size_t i = 0; i < header->count; i++)
        used += (int)text_width(header->items[i].safe) + ITEM_GAP;
    for (Priority priority = PRIORITY_LOW; priority < PRIORITY_ALWAYS; priority++) {
        for (size_t i = header->count; i-- > 0 && used > width;) {
            if (header->items[i].priority == priority) {
                used -= (int)text_width(header->items[i].safe) + ITEM_GAP;
                g_clear_pointer(&header->items[i].safe, g_free);
            }
        }
    }
}

void bars_draw_header(App *app, Rect line)
{
    Canvas *canvas = &app->canvas;
    const Run *run = store_run(app->store);
    HeaderBar header = {.ascii = canvas->ascii, .item_columns = MAX(ITEM_COLUMNS, line.width / 3)};
    add(&header, PRIORITY_LOW, ROLE_ACCENT, "drilltop");
    if (run->host[0] != '\0')
        add(&header, PRIORITY_MEDIUM, ROLE_TITLE, "%s", run->host);
    add_state(&header, app);
    if (app->alerts.unread > 0)
        add(&header, PRIORITY_ALWAYS, ROLE_WARNING, "%u new (m)", app->alerts.unread);
    add_sampling(&header, app);
    if (app->options->live)
        add_own_cpu(&header, app);
    if (run->scope[0] != '\0' && strcmp(run->scope, "system") != 0)
        add(&header, PRIORITY_LOW, ROLE_TEXT, "%s", run->scope);

    canvas_backdrop(canvas, line, ROLE_BAR);
    rect_take_left(&line, 1);
    const TimeRange span = store_span(app->store);
    if (range_length_ns(span) > 0 && line.width >= 40) {
        const Timeline *timeline = &app->timeline;
        const char *format = timeline->growing && line.width < 120 ? "%T " : "%F %T ";
        const uint64_t time_ns = timeline->growing ? span.to_ns : timeline->cursor_ns;
        canvas_text_right(canvas, &line, ROLE_TEXT, caption_date(app->store, time_ns, format).text);
    }
    drop_to_fit(&header, line.width);
    for (size_t i = 0; i < header.count; i++) {
        g_autofree char *safe = header.items[i].safe;
        if (safe != NULL) {
            canvas_symbols(canvas, &line, header.items[i].role, safe);
            rect_take_left(&line, ITEM_GAP);
        }
    }
}

static int hint_width(const Hint *hint)
{
    return (int)(text_width(keymap_hint_keys(hint).text) + strlen(keymap_hint_caption(hint))) + 1 +
           ITEM_GAP;
}

static void draw_hint(Canvas *canvas, Rect *line, const Hint *hint)
{
    if (hint_width(hint) > line->width)
        return;
    rect_take_left(line, 1);
    canvas_symbols(canvas, line, ROLE_ACCENT, keymap_hint_keys(hint).text);
    canvas_printf(canvas, line, ROLE_FAINT, " %s ", keymap_hint_caption(hint));
}

void bars_draw_footer(App *app, Rect line)
{
    static const Hint help = {REQUEST_HELP};
    static const Hint quit = {REQUEST_QUIT};
    static const Hint output = {REQUEST_OUTPUT};
    Canvas *canvas = &app->canvas;
    const View *view = app_view(app);
    Rect right = rect_take_right(&line, hint_width(&help) + hint_width(&quit));
    draw_hint(canvas, &right, &help);
    draw_hint(canvas, &right, &quit);
    if (app->output != NULL && output_end(app->output) > 0 && app->views->len == 1) {
        right = rect_take_right(&line, hint_width(&output));
        draw_hint(canvas, &right, &output);
    }
    if (view->search->len > 0)
        canvas_printf(canvas, &line, ROLE_MATCH, " /%s ", view->search->str);
    const ViewClass *class = view->class;
    const Hint *hint = class->hints != NULL ? class->hints : class->changing_hints(view, app);
    for (; hint->request != REQUEST_NONE; hint++)
        draw_hint(canvas, &line, hint);
}
