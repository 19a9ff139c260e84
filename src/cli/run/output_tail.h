/* Relays a command's output to the screen, and keeps its end to print once the screen closes. */
#pragma once

#include <glib.h>

typedef struct OutputTail OutputTail;

/* `source_fd` is non-blocking, and stays the caller's. */
OutputTail *output_tail_start(int source_fd, GError **error);
/* A non-blocking descriptor for the screen to read. */
int output_tail_fd(const OutputTail *tail);
/* Call it when the screen stops reading. The command can go on writing. */
void output_tail_detach(OutputTail *tail);
/* After the detach: reads what is left, prints it all as plain text, and frees the tail. */
void output_tail_finish(OutputTail *tail);
