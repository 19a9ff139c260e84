#include "drilltop/base/bytes.h"

#include <string.h>

void bytes_put_uint(GByteArray *out, uint64_t value, size_t size_bytes)
{
    const uint64_t little = GUINT64_TO_LE(value);
    g_byte_array_append(out, (const uint8_t *)&little, (guint)size_bytes);
}

void bytes_put_varint(GByteArray *out, uint64_t value)
{
    uint8_t bytes[10];
    guint count = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[count++] = (uint8_t)(value | 0x80);
    bytes[count++] = (uint8_t)value;
    g_byte_array_append(out, bytes, count);
}

void bytes_put_string(GByteArray *out, const char *text, size_t limit_bytes)
{
    if (text != NULL)
        g_byte_array_append(out, (const uint8_t *)text, (guint)strnlen(text, limit_bytes));
    bytes_put_uint(out, 0, 1);
}

void bytes_put_sized(GByteArray *out, const void *bytes, size_t size_bytes)
{
    bytes_put_varint(out, size_bytes);
    g_byte_array_append(out, bytes, (guint)size_bytes);
}
