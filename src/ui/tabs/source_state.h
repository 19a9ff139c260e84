/* What the Source tab knows, shared by the file that changes it and the one that draws it. */
#pragma once

#include "../widgets/address_plot.h"
#include "../widgets/list.h"
#include "source_place.h"
#include "tab.h"

typedef struct {
    SourcePlace place;
    GArray *history; /* the places that Esc returns to */
    const Tally *tally;
    Sites *sites;
    Annotation *annotation; /* NULL where there is no function */
    SourceMode mode;        /* the place's, unless there are no lines for that */
    Listing *listing;
    Disassembler *disassembler;
    RowList list;
    guint hot_rank; /* of the row that the key for the hottest last chose */
    guint edge;     /* chosen in the graph */
    AddressPlot plot;
    Rect titles[MODE_COUNT];
} SourceTab;

static inline const ListingRow *chosen_row(const SourceTab *tab)
{
    const GArray *rows = tab->listing->rows;
    return tab->list.chosen < rows->len ? &g_array_index(rows, ListingRow, tab->list.chosen) : NULL;
}

/* There must be an annotation. */
void source_draw(SourceTab *tab, const TabContext *context, Canvas *canvas, Rect area);
