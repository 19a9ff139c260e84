#include "json_stream.h"

#include <glib.h>
#include <math.h>

#include "drilltop/base/text.h"

/* ASCII, because JSON is also read in terminals, where a raw C1 control would act. */
#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

static void start_line(const JsonStream *stream)
{
    fprintf(stream->file, "\n%*s", (int)stream->depth * 2, "");
}

static void start_member(JsonStream *stream, const char *key)
{
    if (stream->follows)
        fputc(',', stream->file);
    if (stream->depth > 0)
        start_line(stream);
    if (key != NULL)
        fprintf(stream->file, "\"%s\": ", key);
    stream->follows = true;
}

void json_stream_open(JsonStream *stream, const char *key, char bracket)
{
    start_member(stream, key);
    fputc(bracket, stream->file);
    stream->depth++;
    stream->follows = false;
}

void json_stream_close(JsonStream *stream, char bracket)
{
    stream->depth--;
    if (stream->follows)
        start_line(stream);
    fputc(bracket, stream->file);
    stream->follows = true;
    if (stream->depth == 0)
        fputc('\n', stream->file);
}

void json_stream_put(JsonStream *stream, const char *key, json_t *value)
{
    start_member(stream, key);
    json_dumpf(value, stream->file, DUMP_FLAGS);
    json_decref(value);
}

json_t *json_from_raw(const char *raw)
{
    if (g_utf8_validate(raw, -1, NULL))
        return json_string(raw);
    g_autofree char *safe = text_safe(raw, false);
    return json_string(safe);
}

json_t *json_from_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}
