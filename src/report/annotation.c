/* `annotate`: one function by line, instruction, block and loop. */
#include "code_parts.h"

#include "drilltop/base/compare.h"

typedef struct {
    const Output *output;
    Document *document;
    const Annotation *annotation;
    Disassembler *disassembler;
    /* Each table is walked twice. The first pass collects `ranks`, to find which rows fit the
     * limit. */
    GArray *ranks;
    uint64_t least_rank;
    uint64_t ties_left;
    uint64_t omitted;
} AnnotationPrinter;

DEFINE_DESCENDING(falling, uint64_t, item)

/* Whether to print a row. A first pass over the table only notes the ranks. */
static bool admit(AnnotationPrinter *printer, Heat heat)
{
    const uint64_t rank = annotation_rank(printer->annotation, heat);
    if (printer->ranks != NULL) {
        g_array_append_val(printer->ranks, rank);
        return false;
    }
    const bool tie = rank == printer->least_rank && printer->ties_left > 0;
    printer->ties_left -= tie;
    printer->omitted += !tie && rank <= printer->least_rank;
    return tie || rank > printer->least_rank;
}

static void rank_rows(AnnotationPrinter *printer, void (*put_rows)(AnnotationPrinter *printer))
{
    printer->ranks = g_array_new(false, false, sizeof(uint64_t));
    put_rows(printer);
    g_autoptr(GArray) ranks = g_steal_pointer(&printer->ranks);
    g_array_sort(ranks, falling);
    printer->ties_left = 0;
    for (size_t i = 0; i < rows_allowed(printer->output, ranks->len); i++) {
        const uint64_t rank = g_array_index(ranks, uint64_t, i);
        printer->ties_left = rank == printer->least_rank ? printer->ties_left + 1 : 1;
        printer->least_rank = rank;
    }
}

static void put_table(AnnotationPrinter *printer, const char *key, const Column *columns,
                      size_t count, void (*put_rows)(AnnotationPrinter *printer))
{
    rank_rows(printer, put_rows);
    table_begin(printer->document, key, columns, count);
    put_rows(printer);
    table_end(printer->document);
}

static const Column LINE_COLUMNS[] = {
    {.key = "file"},    {.key = "line"},     {.key = "self"},    {.key = "total"},
    {.key = "samples"}, {.key = "function"}, {.key = "inlined"}, {.key = "inlined_self"},
    {.key = "source"},  {.key = "text"},
};

static void put_lines(AnnotationPrinter *printer)
{
    for (guint i = 0; i < printer->annotation->lines->len; i++) {
        const SourceLine *line = printer->annotation->lines->pdata[i];
        const Passage *passage = line->passage;
        if ((line->number == 0 && line->heat.total == 0) || !admit(printer, line->heat))
            continue;
        table_row(printer->document,
                  (Cell[]){cell_text(passage->file), cell_id(line->number),
                           cell_id(line->heat.self), cell_id(line->heat.total),
                           cell_id(line->heat.samples), cell_text(passage->function),
                           cell_flag(passage->inlined), cell_id(line->inlined),
                           cell_text(source_state_name(passage->source.state)),
                           cell_text(passage_text(passage, line->number))});
    }
}

static const Column STEP_COLUMNS[] = {
    {.key = "address"}, {.key = "text"},  {.key = "self"}, {.key = "total"}, {.key = "samples"},
    {.key = "size"},    {.key = "block"}, {.key = "file"}, {.key = "line"},  {.key = "target"},
};

static void put_steps(AnnotationPrinter *printer)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (guint i = 0; i < printer->annotation->steps->len; i++) {
        const Step *step = &g_array_index(printer->annotation->steps, Step, i);
        if (!admit(printer, step->heat))
            continue;
        const Graph *graph = step->piece->code.graph;
        const SourceLine *line = step->line;
        g_autofree char *text = step_text(step, printer->disassembler);
        Routine target;
        ShortText hex[2];
        table_row(
            printer->document,
            (Cell[]){
                cell_address(step->instruction.address, &hex[0]),
                cell_text(text),
                cell_id(step->heat.self),
                cell_id(step->heat.total),
                cell_id(step->heat.samples),
                graph != NULL ? cell_id(step->instruction.size_bytes) : NO_CELL,
                graph ? cell_address(graph_block_start(graph, step->block), &hex[1]) : NO_CELL,
                line != NULL ? cell_text(line->passage->file) : NO_CELL,
                line != NULL ? cell_id(line->number) : NO_CELL,
                step_destination(step, &target, scratch) ? cell_text(target.name) : NO_CELL,
            });
    }
}

static const Column BLOCK_COLUMNS[] = {
    {.key = "start"},  {.key = "end"},        {.key = "self"},
    {.key = "total"},  {.key = "samples"},    {.key = "loop"},
    {.key = "leaves"}, {.key = "successors"}, {.key = "guessed"},
};

static void put_block(AnnotationPrinter *printer, const Piece *piece, uint32_t index)
{
    static const char *const leaves[] = {NULL, "return", "stop", "jump", "unknown"};
    const Graph *graph = piece->code.graph;
    const Block *block = &g_array_index(graph->blocks, Block, index);
    json_auto_t *successors = json_array();
    json_auto_t *guessed = json_array();
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const Edge *edge = &g_array_index(graph->edges, Edge, block->first_edge + i);
        json_array_append_new(edge->kind == EDGE_GUESS ? guessed : successors,
                              json_integer((json_int_t)graph_block_start(graph, edge->to)));
    }
    const NaturalLoop *loop =
        block->loop != NO_INDEX ? &g_array_index(graph->loops, NaturalLoop, block->loop) : NULL;
    const Heat *heat = &piece->blocks[index];
    ShortText hex[3];
    table_row(
        printer->document,
        (Cell[]){cell_address(graph_block_start(graph, index), &hex[0]),
                 cell_address(graph_block_end(graph, index), &hex[1]), cell_id(heat->self),
                 cell_id(heat->total), cell_id(heat->samples),
                 loop ? cell_address(graph_block_start(graph, loop->header), &hex[2]) : NO_CELL,
                 cell_text(leaves[block->leave]), cell_list(successors), cell_list(guessed)});
}

static void put_blocks(AnnotationPrinter *printer)
{
    const Step *steps = (const void *)printer->annotation->steps->data;
    for (guint i = 0; i < printer->annotation->steps->len; i++) {
        const Step *step = &steps[i];
        if (step->block != NO_INDEX &&
            (i == step->piece->first_step || step[-1].block != step->block) &&
            admit(printer, step->piece->blocks[step->block]))
            put_block(printer, step->piece, step->block);
    }
}

static const Column LOOP_COLUMNS[] = {
    {.key = "header"},  {.key = "depth"},     {"self", "self", false}, {"total", "total", false},
    {.key = "samples"}, {.key = "parent"},    {.key = "function"},     {.key = "file"},
    {.key = "line"},    {NULL, "loop", true},
};

static void put_loop(AnnotationPrinter *printer, const Piece *piece, uint32_t index,
                     const SourceFrame *place)
{
    const Graph *graph = piece->code.graph;
    const NaturalLoop *loops = (const void *)graph->loops->data;
    const NaturalLoop *loop = &loops[index];
    const Heat *heat = &piece->loops[index];
    const uint64_t whole = printer->annotation->heat.total;
    ShortText hex[2];
    const Cell header = cell_address(graph_block_start(graph, loop->header), &hex[0]);
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "%*s%s", 2 * ((int)MIN(loop->depth, 32) - 1), "", hex[0].text);
    if (place->file != NULL)
        g_string_append_printf(title, "  %s in %s", line_text(place->file, place->line).text,
                               place->function);
    table_row(
        printer->document,
        (Cell[]){header, cell_id(loop->depth), cell_share(heat->self, whole),
                 cell_share(heat->total, whole), cell_id(heat->samples),
                 loop->parent != NO_INDEX
                     ? cell_address(graph_block_start(graph, loops[loop->parent].header), &hex[1])
                     : NO_CELL,
                 cell_text(place->file != NULL ? place->function : piece->routine->name),
                 cell_text(place->file), place->file != NULL ? cell_id(place->line) : NO_CELL,
                 cell_text(title->str)});
}

/* The loops that hold any of the function, each before those inside it, and else by address. */
static GArray *order_loops(const Annotation *annotation, const Piece *piece)
{
    const Graph *graph = piece->code.graph;
    const NaturalLoop *loops = (const void *)graph->loops->data;
    const uint32_t root = graph->loops->len;
    g_autofree GSList **inner = g_new0(GSList *, root + 1); /* the last first */
    g_autofree bool *seen = g_new0(bool, root);
    for (uint32_t i = piece->first_step; i < piece->end_step; i++) {
        const uint32_t block = g_array_index(annotation->steps, Step, i).block;
        for (uint32_t loop = g_array_index(graph->blocks, Block, block).loop;
             loop != NO_INDEX && !seen[loop]; loop = loops[loop].parent) {
            seen[loop] = true;
            GSList **siblings = &inner[MIN(loops[loop].parent, root)];
            *siblings = g_slist_prepend(*siblings, GUINT_TO_POINTER(loop));
        }
    }
    GArray *order = g_array_new(false, false, sizeof(uint32_t));
    for (GSList *next = g_slist_reverse(inner[root]); next != NULL;) {
        const uint32_t loop = GPOINTER_TO_UINT(next->data);
        g_array_append_val(order, loop);
        next = g_slist_concat(g_slist_reverse(inner[loop]), g_slist_delete_link(next, next));
    }
    return order;
}

static void put_loops(AnnotationPrinter *printer)
{
    for (guint i = 0; i < printer->annotation->pieces->len; i++) {
        const Piece *piece = printer->annotation->pieces->pdata[i];
        if (piece->code.graph == NULL)
            continue;
        g_autofree SourceFrame *places = hot_loops_places(piece->code.graph);
        g_autoptr(GArray) order = order_loops(printer->annotation, piece);
        for (guint j = 0; j < order->len; j++) {
            const uint32_t loop = g_array_index(order, uint32_t, j);
            const bool idle = piece->loops[loop].total == 0;
            if (!(idle && printer->output->format == FORMAT_TEXT && printer->output->limit > 0) &&
                admit(printer, piece->loops[loop]))
                put_loop(printer, piece, loop, &places[loop]);
        }
    }
}

static void put_pieces(const AnnotationPrinter *printer)
{
    static const Column columns[] = {{.key = "name"},        {.key = "start"},
                                     {.key = "size"},        {.key = "inlined"},
                                     {.key = "irreducible"}, {.key = "no_code"}};
    table_begin(printer->document, "parts", columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < printer->annotation->pieces->len; i++) {
        const Piece *piece = printer->annotation->pieces->pdata[i];
        const Routine *routine = piece->routine;
        const Graph *graph = piece->code.graph;
        ShortText hex;
        table_row(printer->document,
                  (Cell[]){cell_text(routine->name), cell_address(routine->start, &hex),
                           routine->size_bytes > 0 ? cell_id(routine->size_bytes) : NO_CELL,
                           cell_flag(piece->inlined),
                           graph ? cell_flag(graph->irreducible) : NO_CELL,
                           cell_text(piece->code.lack)});
    }
    table_end(printer->document);
}

static void put_summary(const AnnotationPrinter *printer, const Window *window)
{
    const Annotation *annotation = printer->annotation;
    Document *document = printer->document;
    const uint64_t whole = tally_totals(window->tally)->weight;
    const char *skid = annotation_skid(window->query.profile);
    header_put_window(document, window);
    document_fact(document, "function", NULL, cell_text(annotation->function));
    document_fact(document, "module", NULL, cell_text(annotation->module));
    document_fact(document, "function_self", NULL, cell_id(annotation->heat.self));
    document_fact(document, "function_total", NULL, cell_id(annotation->heat.total));
    document_fact(document, "without_line", NULL, cell_id(annotation->unplaced));
    document_fact(document, "skid", NULL, cell_text(skid));
    document_printf(
        document, "%s in %s: self %s with inlined code, total %s. Shares below are of that total.",
        annotation->function, annotation->module,
        cell_share(annotation->heat.self, whole).shown.text,
        cell_share(annotation->heat.total, whole).shown.text);
    document_line(document, skid);
}

#define PUT_TABLE(printer, key, columns, rows) \
    put_table(printer, key, columns, G_N_ELEMENTS(columns), rows)

void report_annotation(const Output *output, const Window *window, const Annotation *annotation,
                       Show show)
{
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    g_autoptr(Disassembler) disassembler = disassembler_new();
    AnnotationPrinter printer = {output, document, annotation, .disassembler = disassembler};
    put_summary(&printer, window);
    document_line(document, disassembler_failure(disassembler));

    if (output->format == FORMAT_TEXT) {
        const Piece *first = annotation->pieces->pdata[0];
        if (show == SHOW_USUAL && first->routine->module.kind == MODULE_FILE)
            code_put_listing(document, output, annotation, LISTING_SOURCE, disassembler);
        if (show != SHOW_LOOPS)
            code_put_listing(document, output, annotation,
                             show == SHOW_USUAL ? LISTING_ASSEMBLY : (ListingKind)show,
                             disassembler);
        if (show >= SHOW_LOOPS)
            PUT_TABLE(&printer, "loops", LOOP_COLUMNS, put_loops);
        rows_put_omitted(document, printer.omitted, "--limit 0");
        return;
    }
    const bool all = output->format == FORMAT_JSON;
    if (all)
        put_pieces(&printer);
    if (all || show == SHOW_LINES)
        PUT_TABLE(&printer, "lines", LINE_COLUMNS, put_lines);
    if (all || show == SHOW_INSTRUCTIONS || show == SHOW_MIXED || show == SHOW_USUAL)
        PUT_TABLE(&printer, "instructions", STEP_COLUMNS, put_steps);
    if (all || show == SHOW_BLOCKS)
        PUT_TABLE(&printer, "blocks", BLOCK_COLUMNS, put_blocks);
    if (all || show == SHOW_LOOPS)
        PUT_TABLE(&printer, "loops", LOOP_COLUMNS, put_loops);
    rows_put_omitted(document, printer.omitted, "--limit 0");
}
