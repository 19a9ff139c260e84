/* `addresses`: weight across the addresses of a module. */
#include "code_parts.h"

#define BAR_COLUMNS 10

void report_histogram(const Output *output, const Window *window, const char *module,
                      const GArray *buckets)
{
    static const Column columns[] = {
        {"start", "start", false},     {.key = "end"},
        {"self", "self", false},       {"total", "total", false},
        {"samples", "samples", false}, {NULL, "", true},
        {"hottest", "hottest", false}, {"function", "in", true},
    };
    const Bucket *all = (const void *)buckets->data;
    const uint64_t whole = tally_totals(window->tally)->weight;
    const uint64_t bucket_bytes = all[0].range.end - all[0].range.start;
    uint64_t highest = 0;
    for (guint i = 0; i < buckets->len; i++)
        highest = MAX(highest, all[i].heat.self);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    document_fact(document, "module", NULL, cell_text(module));
    document_fact(document, "bucket_size", NULL, cell_id(bucket_bytes));
    document_printf(document, "%s, %s bytes a row; --address START-END zooms in.", module,
                    unit_format_exact(bucket_bytes).text);
    table_begin(document, "rows", columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < buckets->len; i++) {
        const Site *site = all[i].hottest;
        const ShortText bar = bar_label(all[i].heat.self, highest, BAR_COLUMNS, output->ascii);
        ShortText hex[3];
        table_row(document, (Cell[]){cell_address(all[i].range.start, &hex[0]),
                                     cell_address(all[i].range.end, &hex[1]),
                                     cell_share(all[i].heat.self, whole),
                                     cell_share(all[i].heat.total, whole),
                                     cell_count(all[i].heat.samples), cell_text(bar.text),
                                     site != NULL ? cell_address(site->address, &hex[2]) : NO_CELL,
                                     site != NULL ? cell_text(site->routine->name) : NO_CELL});
    }
    table_end(document);
}
