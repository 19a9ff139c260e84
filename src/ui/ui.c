/*
 * The event loop: sleep until something happens, handle all that has happened, and draw once.
 *
 * Queries run while a frame is drawn, and can be interrupted. The frame that answers a key is
 * hurried: it interrupts slow queries and is shown without their results. Any other frame may take
 * as long as it needs, but is abandoned when a key comes.
 */
#include "drilltop/ui/ui.h"

#include <errno.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "app/app.h"
#include "drilltop/base/error.h"
#include "terminal/other_readers.h"
#include "terminal/terminal.h"
#include "views/views.h"

/* However fast data comes, it is drawn no more often than this. Keys are answered at once. */
#define DATA_FRAME_NS (100 * NS_PER_MS)
/* The longest that incoming chunks are handled before keys get a turn. */
#define TURN_NS (30 * NS_PER_MS)
/* How long a hurried frame waits for queries. Quicker ones never show as "Reading...". */
#define HURRY_NS (15 * NS_PER_MS)
/* How often a long query looks for keys. */
#define PEEK_NS (2 * NS_PER_MS)
/* Further keys stay in the terminal's buffer until these have been handled. */
#define MAX_TYPED_AHEAD 4096
#define OUTPUT_READ_BYTES 65536
/* What other programs print on our terminal is painted over no more often than this. */
#define REPAINT_NS (200 * NS_PER_MS)

enum {
    WATCH_QUIT,
    WATCH_TERMINAL,
    WATCH_SIGNALS,
    WATCH_FEED,
    WATCH_OUTPUT,
    WATCH_FOREIGN_WRITES,
    WATCH_COUNT,
};

typedef struct {
    App *app;
    Terminal *terminal;
    struct pollfd watches[WATCH_COUNT];
    uint64_t drawn_ns;
    uint64_t repaint_ns;     /* when to repaint, or UINT64_MAX */
    GArray *typed;           /* of Input: read, but not yet given to the app */
    bool input_left;         /* ncurses may hold some that poll() cannot see */
    uint64_t hurry_until_ns; /* 0 unless the next frame answers a key */
    uint64_t peeked_ns;
} EventLoop;

static void read_input(EventLoop *loop)
{
    InputEvent input;
    loop->input_left = true;
    while (loop->typed->len < MAX_TYPED_AHEAD && (loop->input_left = input_read(&input)))
        g_array_append_val(loop->typed, input);
}

static int next_input(const EventLoop *loop)
{
    return app_next_input(loop->app, (const void *)loop->typed->data, loop->typed->len);
}

static bool is_over(const EventLoop *loop)
{
    return loop->watches[WATCH_QUIT].revents != 0 ||
           (loop->watches[WATCH_TERMINAL].revents & ~POLLIN) != 0;
}

static bool out_of_time(void *user)
{
    EventLoop *loop = user;
    const uint64_t now_ns = clock_now_ns();
    if (loop->hurry_until_ns != 0)
        return now_ns >= loop->hurry_until_ns;
    if (now_ns - loop->peeked_ns < PEEK_NS)
        return false;
    loop->peeked_ns = now_ns;
    if (poll(loop->watches, WATCH_SIGNALS + 1, 0) <= 0)
        return false;
    if (is_over(loop) || loop->watches[WATCH_SIGNALS].revents != 0)
        return true;
    read_input(loop);
    return next_input(loop) >= 0;
}

static void hurry(EventLoop *loop)
{
    if (loop->hurry_until_ns == 0)
        loop->hurry_until_ns = clock_now_ns() + HURRY_NS;
    app_wake_at(loop->app, 0);
}

static void draw(EventLoop *loop)
{
    App *app = loop->app;
    loop->drawn_ns = loop->peeked_ns = clock_now_ns();
    if (loop->repaint_ns <= loop->drawn_ns) {
        loop->repaint_ns = UINT64_MAX;
        app->repaint = true;
    }
    if (app->repaint)
        terminal_refresh(loop->terminal);
    app->repaint = false;
    terminal_begin_frame(&app->canvas);
    app_draw(app, loop->drawn_ns);
    app_wake_at(app, loop->repaint_ns);
    if (loop->hurry_until_ns != 0 || app->interruptions == 0)
        terminal_show(loop->terminal, &app->canvas);
    loop->hurry_until_ns = 0;
    terminal_capture_mouse(loop->terminal, !app_view(app)->class->frees_mouse);
}

static void take_input(EventLoop *loop)
{
    App *app = loop->app;
    read_input(loop);
    for (int next; !app->quit && (next = next_input(loop)) >= 0;) {
        const InputEvent input = g_array_index(loop->typed, InputEvent, next);
        g_array_remove_range(loop->typed, 0, (guint)next + 1);
        hurry(loop);
        app_input(app, &input);
        if (loop->typed->len == 0 || app->interruptions > 0 || out_of_time(loop))
            break;
        /*
         * A view acts on what it last drew, so draw between keys. A repeated key or a drag needs no
         * frame in between.
         */
        if (g_array_index(loop->typed, InputEvent, 0).key != input.key ||
            input.key == INPUT_ENTER || input.key == INPUT_TAB || input.key == INPUT_BACK_TAB ||
            input.key == INPUT_ESCAPE) {
            terminal_begin_frame(&app->canvas);
            app_draw(app, clock_now_ns());
            hurry(loop);
        }
    }
}

static bool is_piped(const UiOptions *options)
{
    return !options->live && options->file_name == NULL;
}

/*
 * The program that feeds our pipe shares our terminal, and prints its messages there. We write
 * through /dev/tty, which is another file than standard output, so this watch sees only its writes.
 */
static int watch_foreign_writes(const UiOptions *options)
{
    const int fd = is_piped(options) ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    if (fd >= 0)
        inotify_add_watch(fd, "/proc/self/fd/1", IN_MODIFY);
    return fd;
}

static void take_foreign_writes(EventLoop *loop)
{
    char events[4096];
    if (read(loop->watches[WATCH_FOREIGN_WRITES].fd, events, sizeof events) > 0)
        loop->repaint_ns = MIN(loop->repaint_ns, clock_now_ns() + REPAINT_NS);
    app_wake_at(loop->app, loop->repaint_ns);
}

static void take_chunks(EventLoop *loop)
{
    App *app = loop->app;
    const uint64_t until_ns = clock_now_ns() + TURN_NS;
    Chunk *chunk = NULL;
    while (clock_now_ns() < until_ns && (chunk = channel_pop(app->options->feed)) != NULL) {
        if (app_add_chunk(app, chunk))
            app_wake_at(app, loop->drawn_ns + DATA_FRAME_NS);
        chunk_unref(chunk);
    }
    if (channel_ended(app->options->feed)) {
        loop->watches[WATCH_FEED].fd = -1;
        app->timeline.growing = app->options->live;
        if (is_piped(app->options))
            alerts_end_stream(app);
        app_wake_at(app, 0);
    }
}

static void take_output(EventLoop *loop)
{
    char bytes[OUTPUT_READ_BYTES];
    const ssize_t size = read(loop->watches[WATCH_OUTPUT].fd, bytes, sizeof bytes);
    if (size > 0)
        output_add(loop->app->output, bytes, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        loop->watches[WATCH_OUTPUT].fd = -1;
    if (app_view(loop->app)->class->shows_output)
        app_wake_at(loop->app, loop->drawn_ns + DATA_FRAME_NS);
}

static void suspend(const EventLoop *loop)
{
    const UiOptions *options = loop->app->options;
    if (options->suspending != NULL)
        options->suspending(true, options->suspending_user);
    terminal_suspend(loop->terminal);
    if (options->suspending != NULL)
        options->suspending(false, options->suspending_user);
}

static int sleep_ms(const EventLoop *loop)
{
    const uint64_t now_ns = clock_now_ns();
    const uint64_t wake_ns = loop->app->wake_ns;
    if (loop->input_left || loop->typed->len > 0 || wake_ns <= now_ns)
        return 0;
    return wake_ns == UINT64_MAX ? -1 : (int)MIN((wake_ns - now_ns) / NS_PER_MS + 1, G_MAXINT);
}

static bool run(EventLoop *loop, GError **error)
{
    const struct pollfd *watches = loop->watches;
    while (!loop->app->quit) {
        if (loop->app->wake_ns <= clock_now_ns())
            draw(loop);
        if (poll(loop->watches, WATCH_COUNT, sleep_ms(loop)) < 0) {
            if (errno == EINTR)
                continue;
            return error_set_errno(error, errno, "cannot wait for the terminal");
        }
        if (is_over(loop))
            break;
        if (watches[WATCH_SIGNALS].revents != 0) {
            if (terminal_handle_signals(loop->terminal))
                suspend(loop);
            hurry(loop);
        }
        if (watches[WATCH_FEED].revents != 0)
            take_chunks(loop);
        if (watches[WATCH_OUTPUT].revents != 0)
            take_output(loop);
        if (watches[WATCH_FOREIGN_WRITES].revents != 0)
            take_foreign_writes(loop);
        if (watches[WATCH_TERMINAL].revents != 0 || loop->input_left || loop->typed->len > 0)
            take_input(loop);
    }
    return true;
}

static bool run_on_terminal(App *app, GError **error)
{
    const UiOptions *options = app->options;
    const int feed_fd = options->feed != NULL ? channel_fd(options->feed) : -1;
    if (options->feed != NULL && feed_fd < 0)
        return error_set_errno(error, errno, "cannot wait for data");
    if (is_piped(options))
        other_readers_stop();
    g_autoptr(Terminal) terminal = terminal_open(options->theme, error);
    if (terminal == NULL)
        return false;
    app->canvas.ascii = options->ascii || !terminal_has_unicode();
    g_autoptr(GArray) typed = g_array_new(false, false, sizeof(InputEvent));
    EventLoop loop = {
        .app = app,
        .terminal = terminal,
        .repaint_ns = UINT64_MAX,
        .typed = typed,
        .watches =
            {
                [WATCH_QUIT] = {options->quit_fd, POLLIN, 0},
                [WATCH_TERMINAL] = {terminal_fd(terminal), POLLIN, 0},
                [WATCH_SIGNALS] = {terminal_signal_fd(terminal), POLLIN, 0},
                [WATCH_FEED] = {feed_fd, POLLIN, 0},
                [WATCH_OUTPUT] = {options->command_output_fd, POLLIN, 0},
                [WATCH_FOREIGN_WRITES] = {watch_foreign_writes(options), POLLIN, 0},
            },
    };
    app->out_of_time = out_of_time;
    app->out_of_time_user = &loop;
    hurry(&loop);
    const bool ended_well = run(&loop, error);
    app->out_of_time = NULL;
    app->out_of_time_user = NULL;
    if (loop.watches[WATCH_FOREIGN_WRITES].fd >= 0)
        close(loop.watches[WATCH_FOREIGN_WRITES].fd);
    return ended_well;
}

bool ui_run(const UiOptions *options, GError **error)
{
    g_auto(App) app;
    app_init(&app, options, ALL_VIEWS);
    return run_on_terminal(&app, error) && save_job_finish(&app.save_job, error);
}
