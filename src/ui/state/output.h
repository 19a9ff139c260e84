/* The last lines that a launched command printed, without its escape sequences. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define OUTPUT_MAX_LINES 5000
#define OUTPUT_MAX_LINE_BYTES 1000

typedef struct CommandOutput CommandOutput;

CommandOutput *output_new(void);
void output_free(CommandOutput *output);
/* A sequence or a character may be split between calls. */
void output_add(CommandOutput *output, const char *bytes, size_t size);

/* Lines are numbered from the command's first. Those from `first` up to `end` are still held. */
uint64_t output_first(const CommandOutput *output);
uint64_t output_end(const CommandOutput *output);
/* Raw bytes, valid until more is added. */
const char *output_line(const CommandOutput *output, uint64_t number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandOutput, output_free)
