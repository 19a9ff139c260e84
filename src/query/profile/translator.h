/* Translates each dictionary's frames into the tally's functions, or lines, and adds new ones. */
#pragma once

#include "module_names.h"
#include "tally_private.h"

/* What a frame shows as. Functions are given by their index plus one. */
typedef struct {
    uint32_t function; /* the outermost; 0 until translated */
    uint32_t inlined;  /* where the others start in `levels` */
} FrameMemo;

typedef struct {
    Tally *tally;
    IdMap function_ids, missing_ids;
    GArray *missing; /* by function: its index in the tally's `missing` plus one, or 0 */
    GString *scratch;
    ModuleNames *modules; /* until the end, a function's module is a path that this gave */

    /* For the current dictionary. */
    const Dictionary *dictionary;
    const Module *last_module;
    const char *last_path;
    FrameMemo *frames;
    GArray *levels;     /* lists of inlined functions that end in 0; the first is empty */
    IdMap known_frames; /* from a name's address and module to the function's index plus one */
} Translator;

Translator translator_start(Tally *tally);
/*
 * Sets the weights of the tally's missing names, shortens module names, and frees the translator.
 */
void translator_finish(Translator *translator);

void translator_begin(Translator *translator, const Dictionary *dictionary);
void translator_end(Translator *translator);

/* The index of the function that a sample in this frame counts for. */
uint32_t translator_innermost(Translator *translator, uint32_t frame);
/* Goes down the tally's trie from `call` through the frame's functions, and gives where it ends. */
uint32_t translator_descend(Translator *translator, uint32_t call, uint32_t frame);
