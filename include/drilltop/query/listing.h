/* An annotation laid out as rows, with jump arrows, for the screen and for text alike. */
#pragma once

#include "drilltop/query/annotation.h"

typedef enum {
    LISTING_SOURCE,
    LISTING_MIXED,
    LISTING_ASSEMBLY,
    LISTING_BLOCKS,
} ListingKind;

typedef enum {
    ROW_PASSAGE, /* these two are headings */
    ROW_PIECE,
    ROW_ADVICE,
    ROW_GAP,
    ROW_LINE,
    ROW_STEP,
    ROW_BLOCK,
} RowKind;

#define LISTING_MAX_LANES 6
#define LISTING_NO_LINES "No source lines are known: build with -g, or pass --debug-dir DIR."
#define LISTING_IRREDUCIBLE "Some cycles have several ways in, and do not count as loops."

/* A row has what applies to it, and NULL for the rest. */
typedef struct {
    RowKind kind;
    const char *advice;
    const Passage *passage;
    uint32_t number;        /* of a line, which may have no code */
    const SourceLine *line; /* NULL if the line has no code */
    const Piece *piece;
    const Step *step;  /* for a block, its first */
    const Heat *heat;  /* where it has a weight of its own */
    uint32_t jump_row; /* where its jump leads, or NO_INDEX */
    uint8_t lanes[LISTING_MAX_LANES];
    bool is_target;
} ListingRow;

/* It borrows the annotation. */
typedef struct {
    const Annotation *annotation;
    ListingKind kind;
    bool with_advice;
    GArray *rows;
    uint32_t lane_count;
    int label_width;
    uint64_t hottest; /* the greatest listing_row_weight() */
} Listing;

/* Without `with_advice` it has no ROW_ADVICE, and the caller has to say what is lacking. */
Listing *listing_new(const Annotation *annotation, ListingKind kind, bool with_advice);
void listing_free(Listing *listing);

/* The weight that the row's bar shows. For a line, it includes the code inlined there. */
uint64_t listing_row_weight(const Listing *listing, const ListingRow *row);
/* The line number or the address. */
ShortText listing_label(const ListingRow *row);
/* The row's part of the jump arrows, which run in `lane_count` columns; "" if there are none. */
ShortText listing_arrows(const Listing *listing, const ListingRow *row, bool ascii);
/* Raw bytes without tabs, for the caller to free. */
char *listing_text(const Listing *listing, const ListingRow *row, Disassembler *disassembler);
/* A GArray of the uint32_t indices of the rows with a rank above zero, hottest first. */
GArray *listing_hot_rows(const Listing *listing);

/* "returns" and the like; NULL for LEAVE_NEVER. */
const char *listing_leave(BlockExit leave);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
