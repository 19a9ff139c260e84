/*
 * One function's weight by source line, instruction, basic block and loop.
 *
 * The compiler may split a function, or inline it into others. Each routine that holds some of its
 * code is a Piece, and each instruction there is a Step. The source side is grouped by Passage: the
 * lines of one function, this one or one inlined into it, in one file.
 */
#pragma once

#include "drilltop/disasm/spelling.h"
#include "drilltop/query/code_loader.h"

/* The function to annotate. Strings are borrowed. */
typedef struct {
    const char *function;
    const char *module;     /* by name */
    const Routine *routine; /* to include even if it has no samples; or NULL */
} AnnotationTarget;

/* The lines that the function, or one that is inlined into it, has in one file. */
typedef struct {
    const char *function;
    const char *file;
    bool inlined;
    Heat heat;
    SourceAnswer source;
    const Routine *routine; /* one that holds code of these lines */
    const Code *code;       /* that routine's, or NULL */
} Passage;

typedef struct SourceLine SourceLine;

/* `self` goes to the innermost line. The lines that it was inlined through get `inlined`. */
struct SourceLine {
    const Passage *passage;
    uint32_t number; /* 0 for code that the compiler assigns to no line */
    Heat heat;
    uint64_t inlined;
    const SourceLine *inner; /* the hottest of what is inlined here, or NULL */
};

/* A routine that is the function or a part of it, or into which it is inlined. */
typedef struct {
    const Routine *routine;
    bool inlined;
    CodeAnswer code;
    uint32_t first_step;
    uint32_t end_step;
    /* One for each block and loop of the graph; NULL without code. Only this function's code
     * counts. */
    Heat *blocks;
    Heat *loops; /* `self` leaves out inner loops */
} Piece;

/* An instruction. Where the piece has no code it is a sampled address, with a size of 0. */
typedef struct {
    const Piece *piece;
    Instruction instruction;
    uint32_t block;          /* in the piece's graph, or NO_INDEX */
    const SourceLine *line;  /* the innermost, or NULL */
    const SourceLine *outer; /* the function's own, or NULL */
    const Routine *callee;   /* the heaviest that a call was seen to reach, or NULL */
    Heat heat;
} Step;

/* It borrows from the sites and the requested routine. */
typedef struct {
    const char *function;
    const char *module;
    Heat heat;           /* `self` includes what is inlined into it */
    uint64_t unplaced;   /* the part of `self` that has no line */
    bool by_total;       /* it mostly calls, so `total` says more about what is hot than `self` */
    bool pending;        /* the loader is reading files for it */
    GPtrArray *pieces;   /* its own first, and heaviest first */
    GArray *steps;       /* by piece and address */
    GPtrArray *passages; /* its own first, and heaviest first */
    GPtrArray *lines;    /* by passage and number */
    GStringChunk *strings;
} Annotation;

Annotation *annotation_new(const Sites *sites, const AnnotationTarget *aim, CodeLoader *loader,
                           Store *store);
void annotation_free(Annotation *annotation);

/* The weight to sort lines and instructions by: `total` if `by_total`, else `self`. */
uint64_t annotation_rank(const Annotation *annotation, Heat heat);
/* The first step of a piece that ends after the address, or the piece's `end_step`. */
uint32_t annotation_step_from(const Annotation *annotation, const Piece *piece, uint64_t address);
/* The first of the function's steps in one of a piece's blocks, or NULL. */
const Step *annotation_block_step(const Annotation *annotation, const Piece *piece, uint32_t block);
/* The text of a line, or NULL. */
const char *passage_text(const Passage *passage, uint32_t number);

/*
 * The function outside the piece that a step calls or jumps to: the one in the instruction or, for
 * a stub or an indirect call, the one that was sampled. Its name may be built in `scratch`.
 */
bool step_destination(const Step *step, Routine *routine, GString *scratch);
/* The instruction as text, with the name of its destination. For the caller to free. */
char *step_text(const Step *step, Disassembler *disassembler);

/* Says that the profile's samples can land after the instruction to blame; NULL if they cannot. */
const char *annotation_skid(const Profile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Annotation, annotation_free)
