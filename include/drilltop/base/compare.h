/* Defines the comparison functions for sorting by one number. */
#pragma once

/*
 * `name` compares two array elements of that type by `key`, an expression in which `item` is the
 * element. For a GPtrArray the type is a pointer.
 */
#define DEFINE_ASCENDING(name, Type, key) DEFINE_COMPARISON(name, Type, key, 1)
#define DEFINE_DESCENDING(name, Type, key) DEFINE_COMPARISON(name, Type, key, -1)

#define DEFINE_COMPARISON(name, Type, key, sign)                   \
    static int name(const void *left, const void *right)           \
    {                                                              \
        __typeof__(Type) item = *(const __typeof__(Type) *)left;   \
        const __typeof__(key) left_key = (key);                    \
        item = *(const __typeof__(Type) *)right;                   \
        return (sign) * ((left_key > (key)) - (left_key < (key))); \
    }
