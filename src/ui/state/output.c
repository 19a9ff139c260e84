#include "output.h"

#include <stdbool.h>

#define ESCAPE '\033'
#define TAB_COLUMNS 8

typedef enum {
    IN_TEXT,
    IN_ESCAPE,
    IN_CONTROL_SEQUENCE,
    IN_STRING, /* a window title, a hyperlink or the like */
} EscapeState;

struct CommandOutput {
    GString *lines[OUTPUT_MAX_LINES]; /* a ring */
    uint64_t current;
    EscapeState place;
    bool returned; /* after a carriage return, text replaces the line, as a progress bar's does */
};

static GString *current_line(const CommandOutput *output)
{
    return output->lines[output->current % OUTPUT_MAX_LINES];
}

static void begin_line(CommandOutput *output)
{
    GString **line = &output->lines[output->current % OUTPUT_MAX_LINES];
    *line = *line == NULL ? g_string_new(NULL) : g_string_truncate(*line, 0);
    output->returned = false;
}

CommandOutput *output_new(void)
{
    CommandOutput *output = g_new0(CommandOutput, 1);
    begin_line(output);
    return output;
}

void output_free(CommandOutput *output)
{
    for (size_t i = 0; i < OUTPUT_MAX_LINES && output->lines[i] != NULL; i++)
        g_string_free(output->lines[i], TRUE);
    g_free(output);
}

static void end_line(CommandOutput *output)
{
    output->current++;
    begin_line(output);
}

static void add_text(CommandOutput *output, char byte)
{
    if (output->returned)
        begin_line(output);
    const bool continues_character = (byte & 0xc0) == 0x80;
    if (current_line(output)->len >= OUTPUT_MAX_LINE_BYTES + (continues_character ? 3 : 0))
        end_line(output);
    GString *line = current_line(output);
    if (byte != '\t')
        g_string_append_c(line, byte);
    else
        g_string_append_len(line, "        ", (gssize)(TAB_COLUMNS - line->len % TAB_COLUMNS));
}

static void add_plain(CommandOutput *output, char byte)
{
    GString *line = current_line(output);
    if (byte == '\r') {
        output->returned = true;
    } else if (byte == '\b') {
        const char *last = g_utf8_find_prev_char(line->str, line->str + line->len);
        g_string_truncate(line, last != NULL ? (size_t)(last - line->str) : 0);
    } else if (byte == '\t' || !g_ascii_iscntrl(byte)) {
        add_text(output, byte);
    }
}

/* ECMA-48: where a byte inside a sequence leads. */
static EscapeState place_after(EscapeState place, char byte)
{
    if (place == IN_STRING)
        return byte == '\a' ? IN_TEXT : IN_STRING;
    if (place == IN_CONTROL_SEQUENCE)
        return byte >= '@' && byte <= '~' ? IN_TEXT : IN_CONTROL_SEQUENCE;
    if (byte == '[')
        return IN_CONTROL_SEQUENCE;
    if (byte == ']' || byte == 'P' || byte == 'X' || byte == '^' || byte == '_')
        return IN_STRING;
    return byte >= ' ' && byte <= '/' ? IN_ESCAPE : IN_TEXT;
}

void output_add(CommandOutput *output, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n') {
            /* It ends a sequence too, so that one left open hides no more than a line. */
            output->place = IN_TEXT;
            end_line(output);
        } else if (bytes[i] == ESCAPE) {
            output->place = IN_ESCAPE;
        } else if (output->place == IN_TEXT) {
            add_plain(output, bytes[i]);
        } else {
            output->place = place_after(output->place, bytes[i]);
        }
    }
}

uint64_t output_first(const CommandOutput *output)
{
    return output->current < OUTPUT_MAX_LINES ? 0 : output->current - OUTPUT_MAX_LINES + 1;
}

uint64_t output_end(const CommandOutput *output)
{
    return output->current + (current_line(output)->len > 0);
}

const char *output_line(const CommandOutput *output, uint64_t number)
{
    return output->lines[number % OUTPUT_MAX_LINES]->str;
}
