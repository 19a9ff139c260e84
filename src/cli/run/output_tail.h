/*
 * Passes a command's output on to the screen and keeps the end of it, to print once the screen and
 * its pane are gone.
 */
#pragma once

#include <glib.h>

typedef struct OutputTail OutputTail;

/* `source_fd` is non-blocking, and stays the caller's. */
OutputTail *output_tail_start(int source_fd, GError **error);
/* A non-blocking descriptor for the screen to read. */
int output_tail_fd(const OutputTail *tail);
/* Says that the screen reads no more. The command can go on writing. */
void output_tail_detach(OutputTail *tail);
/* After the detach: reads what is left, prints it all as plain text, and frees the tail. */
void output_tail_finish(OutputTail *tail);
