/* An annotation's listing as text. */
#include "code_parts.h"

#define BAR_COLUMNS 5
#define CONTEXT_ROWS 3

/* A heading and its advice stay unless all the rows below them go. */
static void choose_headings(const Listing *listing, bool *chosen)
{
    bool has_rows = false;
    bool has_chosen = false;
    for (guint i = listing->rows->len; i-- > 0;) {
        const RowKind kind = g_array_index(listing->rows, ListingRow, i).kind;
        if (kind <= ROW_ADVICE)
            chosen[i] = has_chosen || !has_rows;
        has_rows = kind > ROW_PIECE && (has_rows || kind > ROW_ADVICE);
        has_chosen = kind > ROW_PIECE && (has_chosen || (kind > ROW_ADVICE && chosen[i]));
    }
}

static bool *choose_rows(const Listing *listing, uint64_t limit)
{
    const guint count = listing->rows->len;
    bool *chosen = g_new(bool, count);
    for (guint i = 0; i < count; i++)
        chosen[i] = limit == 0 || count <= limit;
    g_autoptr(GArray) hot = listing_hot_rows(listing);
    uint64_t added = 0;
    for (guint i = 0; i < hot->len && added < limit; i++) {
        const uint32_t row = g_array_index(hot, uint32_t, i);
        for (guint near = MAX(row, CONTEXT_ROWS) - CONTEXT_ROWS;
             near < count && near <= row + CONTEXT_ROWS; near++) {
            added += !chosen[near];
            chosen[near] = true;
        }
    }
    for (guint i = 0; hot->len == 0 && i < MIN(count, limit); i++)
        chosen[i] = true;
    choose_headings(listing, chosen);
    return chosen;
}

static ShortText share_of(const Listing *listing, uint64_t part)
{
    return part > 0 ? cell_share(part, listing->annotation->heat.total).shown : (ShortText){""};
}

static void put_row(Document *document, const Listing *listing, const ListingRow *row,
                    Disassembler *disassembler, bool ascii)
{
    g_autofree char *text = listing_text(listing, row, disassembler);
    if (row->kind <= ROW_ADVICE) {
        document_line(document, text);
        return;
    }
    const Heat heat = row->heat != NULL ? *row->heat : (Heat){0};
    const ShortText bar =
        bar_label(listing_row_weight(listing, row), listing->hottest, BAR_COLUMNS, ascii);
    g_autofree char *line =
        g_strdup_printf("%6s %6s %s%*s %*s %s %s", share_of(listing, heat.self).text,
                        share_of(listing, heat.total).text, bar.text,
                        BAR_COLUMNS - (int)g_utf8_strlen(bar.text, -1), "", listing->label_width,
                        listing_label(row).text, listing_arrows(listing, row, ascii).text, text);
    document_line(document, g_strchomp(line));
}

void code_put_listing(Document *document, const Output *output, const Annotation *annotation,
                      ListingKind kind, Disassembler *disassembler)
{
    g_autoptr(Listing) listing = listing_new(annotation, kind, true);
    g_autofree bool *chosen = choose_rows(listing, output->limit);
    const ListingRow *rows = (const void *)listing->rows->data;
    uint64_t omitted = 0;
    bool titled = false;
    for (guint i = 0; i < listing->rows->len; i++) {
        if (!chosen[i]) {
            omitted++;
            if (i > 0 && chosen[i - 1] && rows[i].kind > ROW_ADVICE)
                document_line(document, "   ...");
            continue;
        }
        if (i == 0 || rows[i].kind <= ROW_PIECE)
            document_line(document, "");
        if (rows[i].kind > ROW_ADVICE && !titled)
            document_line(document, "  self  total");
        titled |= rows[i].kind > ROW_ADVICE;
        put_row(document, listing, &rows[i], disassembler, output->ascii);
    }
    rows_put_omitted(document, omitted, "--limit 0");
}
