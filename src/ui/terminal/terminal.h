/*
 * The controlling terminal. Only terminal.c and input.c use ncurses: the rest of the screen draws
 * on a Canvas in the roles of a Theme, and gets keys as the Requests of the keymap.
 */
#pragma once

#include "canvas.h"

typedef struct Terminal Terminal;

Terminal *terminal_open(const Theme *theme, GError **error);
/* Leaves the terminal as it was found. */
void terminal_close(Terminal *terminal);

int terminal_fd(const Terminal *terminal);
/* Whether both the locale and the terminal can show braille and line drawing. */
bool terminal_has_unicode(void);

/* Readable after a resize, Ctrl-Z or resume. */
int terminal_signal_fd(const Terminal *terminal);
/* Handles those signals. Returns true after Ctrl-Z, for the caller to call terminal_suspend(). */
bool terminal_handle_signals(Terminal *terminal);
/* Gives the terminal back and stops the process. It returns when the process is resumed. */
void terminal_suspend(Terminal *terminal);
/* Makes the next frame repaint everything. */
void terminal_refresh(Terminal *terminal);

/* While the mouse is not captured, the terminal selects text with it. */
void terminal_capture_mouse(Terminal *terminal, bool capture);

/* Blanks the canvas at the terminal's size. */
void terminal_begin_frame(Canvas *canvas);
/* Sends what differs from the last frame. */
void terminal_show(Terminal *terminal, const Canvas *canvas);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_close)
