/* Events over IP: a histogram of a module's addresses, with a cursor, that can be zoomed. */
#pragma once

#include "../terminal/canvas.h"
#include "../terminal/input.h"
#include "../terminal/keymap.h"
#include "drilltop/query/histogram.h"

/* Starts zeroed; address_plot_aim() comes before all else. */
typedef struct {
    const Sites *sites;
    const Routine *routine;
    bool by_total;
    AddressRange range;
    uint64_t cursor;
    Rect bars;       /* where they were last drawn */
    GArray *buckets; /* NULL until needed */
} AddressPlot;

/* Borrows both. With an `address` of 0 it keeps its zoom and its cursor. */
void address_plot_aim(AddressPlot *plot, const Sites *sites, const Routine *routine, bool by_total,
                      uint64_t address);
void address_plot_clear(AddressPlot *plot);
void address_plot_draw(AddressPlot *plot, Canvas *canvas, Rect area);
bool address_plot_request(AddressPlot *plot, Request request);
/* True for a click on the bar that was chosen already. */
bool address_plot_mouse(AddressPlot *plot, const Mouse *mouse);
/* The bar under the cursor, as last drawn; or NULL. */
const Bucket *address_plot_chosen(const AddressPlot *plot);
