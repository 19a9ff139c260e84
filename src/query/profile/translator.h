/* Turns dictionaries' frames into a tally's functions, or its lines, and adds those that are new.
 */
#pragma once

#include "module_names.h"
#include "sums.h"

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
    IdMap known_frames; /* those that are sure to show as one function, to its index plus one */
} Translator;

Translator translator_start(Tally *tally);
/* Weighs the tally's missing names by its functions' sums, and frees the rest. */
void translator_finish(Translator *translator);

void translator_begin(Translator *translator, const Dictionary *dictionary);
void translator_end(Translator *translator);

/* The index of the function that a sample in this frame counts for. */
uint32_t translator_innermost(Translator *translator, uint32_t frame);
/* Goes down the tally's trie from `call` through the frame's functions, and gives where it ends. */
uint32_t translator_descend(Translator *translator, uint32_t call, uint32_t frame);
