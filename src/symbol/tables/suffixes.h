/*
 * Chooses suffixes, such as "(int)", " (a/util.c)" or " #2", for different functions that share a
 * plain name. A suffix depends only on the binary, never on what was sampled, so a function has the
 * same name in every window.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Two definitions are one function if they agree in name, parameters, file and place. */
typedef struct {
    char *name;
    char *parameters; /* "(int, char) const", or NULL */
    char *file;       /* NULL where unknown, and for a function that the whole program can call */
    uint64_t place;   /* a line or address, where the fields above are not enough; else 0 */
    uint64_t key;     /* under which its suffix is stored */
} Definition;

/* An array of Definition, which owns their strings. */
GArray *definitions_new(void);
/* Sorts them, and adds to `suffixes` the shortest suffix for each one that needs any. */
void definitions_disambiguate(GArray *definitions, GHashTable *suffixes);
