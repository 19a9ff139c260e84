/*
 * Gives different names to different functions that share a plain name. What is added depends only
 * on the binary, never on what was sampled, so a function is spelled alike in every window.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Two definitions are one function if they agree in name, parameters, file and place. */
typedef struct {
    char *name;
    char *parameters; /* "(int, char) const", or NULL */
    char *file;       /* NULL where unknown, and for a function that the whole program can call */
    uint64_t place;   /* tells apart, and orders, what the fields above do not; else 0 */
    uint64_t key;     /* the caller's own */
    char *suffix;     /* the result: "(int)", " (a/util.c)", " #2", several of those, or NULL */
} Definition;

/* An array of Definition, which owns their strings. */
GArray *definitions_new(void);
/* Sorts them, and gives each the shortest suffix that no other function of its name has. */
void definitions_disambiguate(GArray *definitions);
