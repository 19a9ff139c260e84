/*
 * The bounds-checked reader for every byte that comes from outside. A read past the end returns
 * zero and sets `failed`, which stays set, so a decoder checks once when it is done.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const void *bytes, size_t size_bytes)
{
    /* An empty GByteArray has no data, and C allows no arithmetic on NULL. */
    static const uint8_t nothing[1];
    const uint8_t *start = bytes != NULL ? bytes : nothing;
    return (Cursor){start, bytes != NULL ? start + size_bytes : start, false};
}

static inline size_t cursor_left(const Cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* The next `size_bytes` bytes, or NULL. */
static inline const uint8_t *cursor_take(Cursor *cursor, uint64_t size_bytes)
{
    if (size_bytes > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *start = cursor->at;
    cursor->at += size_bytes;
    return start;
}

/* A cursor over the next `size_bytes` bytes, which `cursor` skips. */
static inline Cursor cursor_slice(Cursor *cursor, uint64_t size_bytes)
{
    const uint8_t *start = cursor_take(cursor, size_bytes);
    Cursor slice = cursor_over(start, start != NULL ? size_bytes : 0);
    slice.failed = cursor->failed;
    return slice;
}

/* A little-endian integer of up to eight bytes. */
static inline uint64_t cursor_uint(Cursor *cursor, size_t size_bytes)
{
    uint64_t value = 0;
    if (size_bytes <= cursor_left(cursor))
        memcpy(&value, cursor->at, size_bytes);
    cursor_take(cursor, size_bytes);
    return le64toh(value);
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(Cursor *cursor)
{
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        const uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A string that ends in NUL inside the cursor's bytes; "" on failure. */
static inline const char *cursor_string(Cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));
    if (nul == NULL) {
        cursor_fail(cursor);
        return "";
    }
    const char *text = (const char *)cursor->at;
    cursor->at = nul + 1;
    return text;
}
