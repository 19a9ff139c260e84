#include "arrows.h"

#include "drilltop/base/compare.h"

/* A longer arrow would be a bare line on any screen. */
#define MAX_ARROW_ROWS 150

/* The sides of a cell that a line touches. */
enum {
    UP = 1,
    DOWN = 2,
    LEFT = 4,
    RIGHT = 8,
};

static uint32_t length_of(const Arrow *arrow)
{
    return MAX(arrow->from, arrow->to) - MIN(arrow->from, arrow->to);
}

DEFINE_ASCENDING(by_length, Arrow, length_of(&item))

/* Arrows to one row share a lane. `owners` has that row plus one for each cell. */
static bool is_free(const uint32_t *owners, const Arrow *arrow, uint32_t lane)
{
    for (uint32_t row = MIN(arrow->from, arrow->to); row <= MAX(arrow->from, arrow->to); row++) {
        const uint32_t owner = owners[row * LISTING_MAX_LANES + lane];
        if (owner != 0 && owner != arrow->to + 1)
            return false;
    }
    return true;
}

static void draw(ListingRow *rows, uint32_t *owners, const Arrow *arrow, uint32_t lane)
{
    const uint32_t top = MIN(arrow->from, arrow->to);
    const uint32_t bottom = MAX(arrow->from, arrow->to);
    for (uint32_t row = top; row <= bottom; row++) {
        owners[row * LISTING_MAX_LANES + lane] = arrow->to + 1;
        rows[row].lanes[lane] |= (row > top ? UP : 0) | (row < bottom ? DOWN : 0);
        if (row != top && row != bottom)
            continue;
        rows[row].lanes[lane] |= RIGHT;
        for (uint32_t inner = 0; inner < lane; inner++)
            rows[row].lanes[inner] |= LEFT | RIGHT;
    }
}

void arrows_lay_out(Listing *listing, GArray *arrows)
{
    ListingRow *rows = (void *)listing->rows->data;
    g_autofree uint32_t *owners = g_new0(uint32_t, listing->rows->len * LISTING_MAX_LANES);
    g_array_sort(arrows, by_length);
    for (guint i = 0; i < arrows->len; i++) {
        const Arrow *arrow = &g_array_index(arrows, Arrow, i);
        rows[arrow->to].is_target = true;
        if (rows[arrow->from].jump_row == NO_INDEX)
            rows[arrow->from].jump_row = arrow->to;
        uint32_t lane = length_of(arrow) <= MAX_ARROW_ROWS ? 0 : LISTING_MAX_LANES;
        while (lane < LISTING_MAX_LANES && !is_free(owners, arrow, lane))
            lane++;
        if (lane < LISTING_MAX_LANES)
            draw(rows, owners, arrow, lane);
        listing->lane_count = MAX(listing->lane_count, lane < LISTING_MAX_LANES ? lane + 1 : 1);
    }
}

ShortText listing_arrows(const Listing *listing, const ListingRow *row, bool ascii)
{
    static const gunichar lines[2][17] = {U" │││─┘┐┤─└┌├─┴┬┼", U" |||-+++-`,+-+++"};
    static const gunichar tips[2][5] = {U"→↻↑↓", U">@^v"};
    ShortText label = {""};
    char *at = label.text;
    for (uint32_t lane = listing->lane_count; lane-- > 0;)
        at += g_unichar_to_utf8(lines[ascii][row->lanes[lane]], at);
    const uint32_t index = (uint32_t)(row - (const ListingRow *)(void *)listing->rows->data);
    gunichar tip = row->is_target ? tips[ascii][0] : ' ';
    if (row->jump_row == index || (row->jump_row != NO_INDEX && !row->is_target))
        tip = tips[ascii][row->jump_row == index ? 1 : row->jump_row < index ? 2 : 3];
    if (listing->lane_count > 0)
        g_unichar_to_utf8(tip, at);
    return label;
}
