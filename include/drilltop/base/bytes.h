/* Appends binary values to a byte array. cursor.h reads them back. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A little-endian integer of up to eight bytes. */
void bytes_put_uint(GByteArray *out, uint64_t value, size_t size_bytes);
/* Unsigned LEB128. */
void bytes_put_varint(GByteArray *out, uint64_t value);
/* At most `limit_bytes` of the text, then NUL. NULL is written as "". */
void bytes_put_string(GByteArray *out, const char *text, size_t limit_bytes);
/* The length as a varint, then the bytes. */
void bytes_put_sized(GByteArray *out, const void *bytes, size_t size_bytes);

/* Moves the sign into the low bit, so that a small negative number is a short varint too. */
static inline uint64_t zigzag_encode(uint64_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t zigzag_decode(uint64_t code)
{
    return (code >> 1) ^ (0 - (code & 1));
}
