/* Writes JSON piece by piece, so that a long list is never whole in memory. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    uint32_t depth;
    bool follows; /* the open container has a member already */
} JsonStream;

/* Keys are literals that need no escapes. The key is NULL inside a list and for the document. */
void json_stream_open(JsonStream *stream, const char *key, char bracket);
void json_stream_close(JsonStream *stream, char bracket);
/* Takes over the reference to `value`. */
void json_stream_put(JsonStream *stream, const char *key, json_t *value);

/* Any bytes as a string: exactly if they are UTF-8, else as text_safe() shows them. */
json_t *json_from_raw(const char *raw);
/* NaN and the infinities become null. */
json_t *json_from_real(double value);
