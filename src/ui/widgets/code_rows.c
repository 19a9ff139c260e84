#include "code_rows.h"

#include "captions.h"
#include "plot.h"

#define SHARE_COLUMNS 6
#define MIN_BLOCK_COLUMNS 10

ShortText code_rows_share(const Annotation *annotation, uint64_t part)
{
    return part > 0 ? caption_share(part, annotation->heat.total) : (ShortText){""};
}

static void draw_margin(Canvas *canvas, Rect *line, const Listing *listing, const ListingRow *row)
{
    const Annotation *annotation = listing->annotation;
    const Heat heat = row->heat != NULL ? *row->heat : (Heat){0};
    const int bar_columns = line->width >= 100 ? 8 : 3;
    canvas_number(canvas, line, SHARE_COLUMNS, annotation->by_total ? ROLE_FAINT : ROLE_TEXT,
                  code_rows_share(annotation, heat.self).text);
    canvas_number(canvas, line, SHARE_COLUMNS, annotation->by_total ? ROLE_TEXT : ROLE_FAINT,
                  code_rows_share(annotation, heat.total).text);
    plot_draw_bar(canvas, line, bar_columns, listing_row_weight(listing, row), listing->hottest);
    rect_take_left(line, 1);
}

/* The chosen row's jump has a lane of its own, however far it goes. */
static void draw_chosen_jump(Canvas *canvas, Rect cell, uint32_t row, uint32_t from, uint32_t to)
{
    if (to == NO_INDEX || to == from || row < MIN(from, to) || row > MAX(from, to))
        return;
    canvas_fill(canvas, cell, ROLE_ACCENT,
                row == MIN(from, to)   ? U'┌'
                : row == MAX(from, to) ? U'└'
                                       : U'│');
}

static Role text_role(const Listing *listing, const ListingRow *row)
{
    if (row->kind == ROW_LINE && listing->kind == LISTING_MIXED)
        return ROLE_GOOD;
    if (row->heat == NULL)
        return ROLE_FAINT;
    return listing_row_weight(listing, row) > listing->hottest / 2 ? ROLE_TITLE : ROLE_TEXT;
}

void code_rows_draw(Canvas *canvas, Rect area, const Listing *listing, RowList *list,
                    Disassembler *disassembler, const char *search)
{
    const ListingRow *rows = (const void *)listing->rows->data;
    list_layout(list, listing->rows->len, area);
    Rect line;
    for (guint i = list->top; list_line(list, canvas, i, &line); i++) {
        const ListingRow *row = &rows[i];
        g_autofree char *text = listing_text(listing, row, disassembler);
        if (row->kind <= ROW_PIECE) {
            canvas_name(canvas, &line, ROLE_ACCENT, text);
            continue;
        }
        const uint32_t target = rows[list->chosen].jump_row;
        draw_margin(canvas, &line, listing, row);
        canvas_number(canvas, &line, listing->label_width, i == target ? ROLE_ACCENT : ROLE_FAINT,
                      listing_label(row).text);
        if (listing->lane_count > 0) {
            draw_chosen_jump(canvas, rect_take_left(&line, 1), i, list->chosen, target);
            canvas_symbols(canvas, &line, ROLE_FAINT,
                           listing_arrows(listing, row, canvas->ascii).text);
            rect_take_left(&line, 1);
        }
        if (row->kind == ROW_BLOCK && line.width < MIN_BLOCK_COLUMNS)
            continue;
        canvas_text(canvas, &line,
                    search_matches(text, search) ? ROLE_MATCH : text_role(listing, row), text);
    }
}

uint32_t code_rows_search(const Listing *listing, Disassembler *disassembler, const char *search,
                          uint32_t from)
{
    for (guint step = 1; search[0] != '\0' && step <= listing->rows->len; step++) {
        const uint32_t index = (from + step) % listing->rows->len;
        const ListingRow *row = &g_array_index(listing->rows, ListingRow, index);
        g_autofree char *text = listing_text(listing, row, disassembler);
        if (search_matches(text, search) || strcmp(listing_label(row).text, search) == 0)
            return index;
    }
    return NO_INDEX;
}
