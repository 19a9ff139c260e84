#include "drilltop/report/heap.h"

#include "header.h"

#define TITLE_WIDTH 22

static void put_owners(Document *document, const Output *output, const HeapSummary *summary)
{
    static const Column columns[] = {
        {"event", "--event", true}, {"self", "weight", false},  {.title = "share"},
        {"module", "module", true}, {"name", "function", true},
    };
    table_begin(document, "owners", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < summary->figure_count; i++) {
        const HeapFigure *figure = &summary->figures[i];
        for (size_t row = 0; row < rows_allowed(output, figure->owners->len); row++) {
            const Hotspot *owner = &g_array_index(figure->owners, Hotspot, row);
            const bool repeated = row > 0 && output->format == FORMAT_TEXT;
            const Cell cells[] = {
                cell_text(repeated ? "" : figure->profile->name),
                cell_amount(owner->self, figure->profile->unit, output->ascii),
                cell_share(owner->self, tally_totals(figure->tally)->weight),
                cell_text(owner->module),
                cell_text(owner->name),
            };
            table_row(document, cells);
        }
    }
    table_end(document);
}

static void put_sizes(Document *document, const HeapSummary *summary)
{
    static const Column columns[] = {
        {.key = "min_bytes"}, {"max_bytes", "size up to", false}, {"allocations", "allocations"},
        {.title = "share"},   {"allocated", "bytes", false},      {.title = "share"},
    };
    table_begin(document, "sizes", columns, G_N_ELEMENTS(columns));
    for (const HeapSizes *row = summary->sizes; row < summary->sizes + summary->size_count; row++) {
        const Cell cells[] = {
            cell_count(row->min_bytes),
            cell_bytes(row->max_bytes),
            cell_count(row->allocations),
            cell_share(row->allocations, summary->allocations),
            cell_bytes(row->allocated_bytes),
            cell_share(row->allocated_bytes, summary->allocated_bytes),
        };
        table_row(document, cells);
    }
    table_end(document);
}

void report_heap(const Output *output, const Window *window, const HeapSummary *summary)
{
    g_autoptr(Document) document = document_begin(output, DOCUMENT_FACTS);
    header_put_range(document, window->store, window->query.window);
    for (size_t i = 0; i < summary->figure_count; i++) {
        const HeapFigure *figure = &summary->figures[i];
        g_autofree char *title = g_strdup_printf("%-*s", TITLE_WIDTH, figure->profile->title);
        document_fact(
            document, figure->key, title,
            cell_amount(tally_totals(figure->tally)->weight, figure->profile->unit, output->ascii));
    }
    g_autofree char *lost_title = g_strdup_printf("%-*s", TITLE_WIDTH, "Events lost");
    document_fact(document, "lost", lost_title,
                  cell_count(tally_totals(summary->figures[0].tally)->losses.lost));
    put_owners(document, output, summary);
    put_sizes(document, summary);
}
