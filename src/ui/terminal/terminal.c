#include "terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <wchar.h>

#include "crash_handler.h"
#include "drilltop/base/descriptors.h"
#include "drilltop/base/error.h"
#include "input.h"

/* Presses and drags, in the encoding that has no column limit. */
#define MOUSE_ON "\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l"
#define KEYPAD_APPLICATION "\033="
#define KEYPAD_NUMERIC "\033>"
/* Sliding a row sideways takes about as many bytes as sending this many cells. */
#define SLIDE_COST_CELLS 4
#define MAX_SIDE_CELLS 2000

typedef struct {
    attr_t attributes;
    short pair;
    bool known;
    bool blank_is_plain; /* a space in it looks like any other */
} CursesStyle;

struct Terminal {
    FILE *file;
    SCREEN *screen;
    int signal_fd;
    struct sigaction previous_stop;
    const Theme *theme;
    Theme *monochrome;
    int colors;
    bool has_mouse;
    bool mouse_captured;
    bool can_slide;
    CursesStyle styles[ROLE_COUNT][ROLE_COUNT];
    Canvas shown; /* what stdscr holds; empty where that is unknown */
};

/*
 * A terminfo string; "" where the terminal lacks it, or it has padding, which only ncurses can
 * send.
 */
static const char *capability(const char *name)
{
    const char *text = tigetstr(name);
    return text == NULL || strstr(text, "$<") != NULL ? "" : text;
}

static void do_nothing(G_GNUC_UNUSED int signal_number)
{
}

/* A TERM that this machine does not know is nearly always a recent emulator, reached over ssh. */
static SCREEN *start_screen(FILE *file)
{
    const char *const types[] = {g_getenv("TERM"), "xterm-256color", "vt100"};
    SCREEN *screen = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(types) && screen == NULL; i++)
        if (types[i] != NULL && types[i][0] != '\0')
            screen = newterm(types[i], file, file);
    return screen;
}

static void choose_colors(Terminal *terminal, const Theme *theme)
{
    const char *no_color = g_getenv("NO_COLOR");
    const bool unwanted = no_color != NULL && no_color[0] != '\0' && !theme_was_chosen(theme);
    if (!unwanted && has_colors() && start_color() == OK && use_default_colors() == OK)
        /* Direct-colour terminals index only their first eight. */
        terminal->colors = COLORS > 256 ? 8 : COLORS;
    else
        theme = terminal->monochrome = theme_load("mono", NULL);
    terminal->theme = theme;
}

static void install_crash_handler(const Terminal *terminal)
{
    g_autofree char *reset_sequence =
        g_strconcat(terminal->has_mouse ? MOUSE_OFF : "", capability("sgr0"), capability("cnorm"),
                    capability("rmkx"), capability("rmcup"), NULL);
    reset_shell_mode();
    crash_handler_install(terminal_fd(terminal), reset_sequence);
    reset_prog_mode();
}

static void release(Terminal *terminal)
{
    if (terminal->screen != NULL) {
        endwin();
        delscreen(terminal->screen);
    }
    sigaction(SIGTSTP, &terminal->previous_stop, NULL);
    if (terminal->signal_fd >= 0)
        close(terminal->signal_fd);
    fclose(terminal->file);
    theme_free(terminal->monochrome);
    canvas_clear(&terminal->shown);
    g_free(terminal);
}

static bool start(Terminal *terminal, GError **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGCONT);
    /* Unless it finds a handler, ncurses ignores SIGTSTP while it draws, and so drops a Ctrl-Z. */
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = do_nothing}, &terminal->previous_stop);
    terminal->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (terminal->signal_fd < 0)
        return error_set_errno(error, errno, "cannot watch the terminal's signals");
    terminal->screen = start_screen(terminal->file);
    if (terminal->screen == NULL && descriptors_are_short())
        return error_set_errno(error, EMFILE, "cannot read the terminal's description");
    if (terminal->screen == NULL)
        return error_set(error, ERROR_FAILED,
                         "found no description of this terminal; install ncurses-base");
    if (tigetstr("cup") == NULL)
        return error_set(error, ERROR_FAILED,
                         "a '%s' terminal cannot show the screen; set TERM (to xterm, say), or "
                         "use --headless --record FILE",
                         termname());
    return true;
}

Terminal *terminal_open(const Theme *theme, GError **error)
{
    FILE *file = fopen("/dev/tty", "r+e");
    if (file == NULL) {
        error_set_errno(error, errno,
                        "the screen needs a terminal (without one, use --record FILE): /dev/tty");
        return NULL;
    }
    Terminal *terminal = g_new0(Terminal, 1);
    terminal->file = file;
    if (!start(terminal, error)) {
        release(terminal);
        return NULL;
    }
    terminal->has_mouse = *capability("kmous") != '\0';
    terminal->can_slide =
        *capability("dch") && *capability("cup") && *capability("sc") && *capability("rc");
    choose_colors(terminal, theme);
    cbreak();
    noecho();
    nonl();
    typeahead(-1);
    curs_set(0);
    leaveok(stdscr, TRUE);
    input_start();
    install_crash_handler(terminal);
    terminal_refresh(terminal);
    return terminal;
}

void terminal_close(Terminal *terminal)
{
    terminal_capture_mouse(terminal, false);
    crash_handler_remove();
    release(terminal);
}

int terminal_fd(const Terminal *terminal)
{
    return fileno(terminal->file);
}

int terminal_signal_fd(const Terminal *terminal)
{
    return terminal->signal_fd;
}

bool terminal_has_unicode(void)
{
    /* The Linux console decodes UTF-8, but its fonts have no braille. */
    static const char *const plain[] = {"linux", "vt1", "vt2", "vt3", "vt4", "vt5", "ansi", "cons"};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        if (g_str_has_prefix(termname(), plain[i]))
            return false;
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void terminal_capture_mouse(Terminal *terminal, bool capture)
{
    if (!terminal->has_mouse || capture == terminal->mouse_captured)
        return;
    terminal->mouse_captured = capture;
    fputs(capture ? MOUSE_ON : MOUSE_OFF, terminal->file);
    fflush(terminal->file);
}

void terminal_refresh(Terminal *terminal)
{
    struct winsize size;
    if (ioctl(terminal_fd(terminal), TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
        resize_term(MIN(size.ws_row, MAX_SIDE_CELLS), MIN(size.ws_col, MAX_SIDE_CELLS));
    canvas_clear(&terminal->shown);
    clearok(curscr, TRUE);
}

void terminal_suspend(Terminal *terminal)
{
    terminal_capture_mouse(terminal, false);
    endwin();
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    sigaction(SIGTSTP, &ours, NULL);
    doupdate();
    terminal_refresh(terminal);
}

bool terminal_handle_signals(Terminal *terminal)
{
    bool asked_to_stop = false;
    struct signalfd_siginfo signal;
    while (read(terminal->signal_fd, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGTSTP)
            asked_to_stop = true;
        else if (signal.ssi_signo == SIGCONT)
            reset_prog_mode(); /* after SIGSTOP, the shell has set its own modes */
    }
    terminal_refresh(terminal);
    return asked_to_stop;
}

void terminal_begin_frame(Canvas *canvas)
{
    canvas_reset(canvas, MIN(COLS, MAX_SIDE_CELLS), MIN(LINES, MAX_SIDE_CELLS));
}

static const CursesStyle *curses_style(Terminal *terminal, const ScreenCell *cell)
{
    CursesStyle *drawn = &terminal->styles[cell->role][cell->backdrop];
    if (drawn->known)
        return drawn;
    const Style style = theme_style(terminal->theme, cell->role, cell->backdrop, terminal->colors);
    const Style text = theme_style(terminal->theme, ROLE_TEXT, ROLE_TEXT, terminal->colors);
    const int pair = terminal->colors > 0 ? alloc_pair(style.foreground, style.background) : 0;
    *drawn = (CursesStyle){
        .attributes = (style.attributes & STYLE_BOLD ? A_BOLD : 0) |
                      (style.attributes & STYLE_DIM ? A_DIM : 0) |
                      (style.attributes & STYLE_REVERSE ? A_REVERSE : 0) |
                      (style.attributes & STYLE_UNDERLINE ? A_UNDERLINE : 0),
        .pair = (short)MAX(pair, 0),
        .known = true,
        .blank_is_plain = style.background == text.background &&
                          (style.attributes & (STYLE_REVERSE | STYLE_UNDERLINE)) == 0,
    };
    if (style.foreground == STYLE_DEFAULT_COLOR && style.background == STYLE_DEFAULT_COLOR)
        drawn->pair = 0;
    return drawn;
}

static bool same_cell(const ScreenCell *a, const ScreenCell *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static void put_cell(Terminal *terminal, const ScreenCell *cell, int x, int y, int width)
{
    wchar_t text[] = {(wchar_t)cell->glyph, (wchar_t)cell->mark, 0};
    /* Where the C library and GLib disagree on a width, the rest of the row would shift. */
    if (text[0] > 0x7f && wcwidth(text[0]) != width)
        text[0] = width == 2 ? L'？' : L'?';
    if (text[1] != 0 && wcwidth(text[1]) != 0)
        text[1] = 0;
    const CursesStyle *drawn = curses_style(terminal, cell);
    if (text[0] == ' ' && drawn->blank_is_plain)
        drawn = curses_style(terminal, &(ScreenCell){0});
    cchar_t wide;
    setcchar(&wide, text, drawn->attributes, drawn->pair, NULL);
    mvadd_wch(y, x, &wide);
}

static bool worth_sliding(const ScreenCell *old, const ScreenCell *new, int count, int cells)
{
    int saved = 0;
    for (int x = 0; x < count; x++) {
        if (old[x].glyph == GLYPH_TAIL)
            return false;
        saved += (x + cells < count && same_cell(&old[x + cells], &new[x])) -
                 same_cell(&old[x], &new[x]);
    }
    return saved > SLIDE_COST_CELLS;
}

/*
 * Scrolling a chart changes nearly every cell, and ncurses does not look for rows that moved
 * sideways. Deleting characters moves a row for a few bytes; ncurses' picture of the screen gets
 * the same edit, so that it sends only the new cells.
 */
static void slide_rows(Terminal *terminal, const Canvas *canvas)
{
    const Rect area = canvas->slid;
    const int cells = canvas->slid_cells;
    if (!terminal->can_slide || cells <= 0 || cells >= area.width)
        return;
    g_autoptr(GString) edits = g_string_new(NULL);
    int cursor_y = 0;
    int cursor_x = 0;
    getyx(curscr, cursor_y, cursor_x);
    for (int y = area.y; y < area.y + area.height; y++) {
        if (!worth_sliding(canvas_row(&terminal->shown, y) + area.x, canvas_row(canvas, y) + area.x,
                           canvas->width - area.x, cells))
            continue;
        g_string_append(edits, tiparm(capability("cup"), y, area.x));
        g_string_append(edits, tiparm(capability("dch"), cells));
        for (int i = 0; i < cells; i++)
            mvwdelch(curscr, y, area.x);
        touchline(stdscr, y, 1);
    }
    wmove(curscr, cursor_y, cursor_x);
    if (edits->len > 0) {
        fprintf(terminal->file, "%s%s%s", capability("sc"), edits->str, capability("rc"));
        fflush(terminal->file);
    }
}

/*
 * ncurses puts the keypad in application mode, in which PuTTY sends function keys for / * and -.
 * This undoes that. Calling keypad() first keeps ncurses from setting the mode again at the next
 * key.
 */
static void keep_keypad_numeric(const Terminal *terminal)
{
    if (strstr(capability("smkx"), KEYPAD_APPLICATION) == NULL)
        return;
    keypad(stdscr, TRUE);
    fputs(KEYPAD_NUMERIC, terminal->file);
    fflush(terminal->file);
}

void terminal_show(Terminal *terminal, const Canvas *canvas)
{
    Canvas *shown = &terminal->shown;
    const bool fresh = shown->width != canvas->width || shown->height != canvas->height;
    if (fresh)
        canvas_reset(shown, canvas->width, canvas->height);
    else
        slide_rows(terminal, canvas);
    const size_t row_bytes = (size_t)canvas->width * sizeof(ScreenCell);
    for (int y = 0; y < canvas->height; y++) {
        const ScreenCell *new = canvas_row(canvas, y);
        ScreenCell *old = canvas_row(shown, y);
        if (!fresh && memcmp(old, new, row_bytes) == 0)
            continue;
        for (int x = 0; x < canvas->width; x++) {
            const bool wide = x + 1 < canvas->width && new[x + 1].glyph == GLYPH_TAIL;
            if (new[x].glyph != GLYPH_TAIL && (fresh || !same_cell(&old[x], &new[x])))
                put_cell(terminal, &new[x], x, y, wide ? 2 : 1);
        }
        memcpy(old, new, row_bytes);
    }
    refresh();
    if (fresh)
        keep_keypad_numeric(terminal);
}
