#include "drilltop/query/listing.h"

#include <inttypes.h>

#include "arrows.h"

#define CONTEXT_LINES 2
/* Further apart than this, two lines with code are not joined by the text between them. */
#define MAX_JOINED_LINES 16
#define TAB_COLUMNS 4
#define MAX_TEXT_BYTES 1000

static void add_row(Listing *listing, ListingRow row)
{
    row.jump_row = NO_INDEX;
    g_array_append_val(listing->rows, row);
}

static void add_advice(Listing *listing, const char *advice)
{
    if (advice != NULL && listing->with_advice)
        add_row(listing, (ListingRow){ROW_ADVICE, .advice = advice});
}

/* The lines from `first` to `last` that the file has, although they have no code. */
static void add_text(Listing *listing, const Passage *passage, uint32_t first, uint32_t last)
{
    for (uint32_t number = first; number <= last && passage_text(passage, number); number++)
        add_row(listing, (ListingRow){ROW_LINE, .passage = passage, .number = number});
}

static void add_lines(Listing *listing, SourceLine *const *lines, guint count)
{
    const Passage *passage = lines[0]->passage;
    add_row(listing, (ListingRow){ROW_PASSAGE, .passage = passage});
    add_advice(listing, source_state_advice(passage->source.state));
    uint32_t last = 0;
    for (guint i = 0; i < count; i++) {
        const uint32_t number = lines[i]->number;
        if (number == 0 && lines[i]->heat.total == 0)
            continue;
        if (last != 0 && number - last > MAX_JOINED_LINES && passage->source.text != NULL) {
            add_text(listing, passage, last + 1, last + CONTEXT_LINES);
            add_row(listing, (ListingRow){.kind = ROW_GAP});
            last = 0;
        }
        if (number > 0)
            add_text(listing, passage,
                     last != 0 ? last + 1 : MAX(number, CONTEXT_LINES + 1) - CONTEXT_LINES,
                     number - 1);
        add_row(listing, (ListingRow){ROW_LINE, .passage = passage, .number = number,
                                      .line = lines[i], .heat = &lines[i]->heat});
        last = number;
    }
    if (last != 0)
        add_text(listing, passage, last + 1, last + 1);
}

static void add_source(Listing *listing)
{
    const Annotation *annotation = listing->annotation;
    SourceLine *const *lines = (SourceLine *const *)annotation->lines->pdata;
    if (annotation->lines->len == 0)
        add_advice(listing, LISTING_NO_LINES);
    for (guint first = 0, end = 0; first < annotation->lines->len; first = end) {
        const Passage *passage = lines[first]->passage;
        while (end < annotation->lines->len && lines[end]->passage == passage)
            end++;
        if (!passage->inlined || passage->heat.total > 0)
            add_lines(listing, &lines[first], end - first);
    }
}

static void add_step(Listing *listing, const Step *step, const Step *previous)
{
    const Piece *piece = step->piece;
    if (listing->kind == LISTING_BLOCKS) {
        if (step->block != NO_INDEX && (previous == NULL || previous->block != step->block) &&
            (!g_array_index(piece->code.graph->blocks, Block, step->block).padding ||
             piece->blocks[step->block].total > 0))
            add_row(listing, (ListingRow){ROW_BLOCK, .piece = piece, .step = step,
                                          .heat = &piece->blocks[step->block]});
        return;
    }
    if (previous != NULL && step->block != NO_INDEX &&
        step->instruction.address - previous->instruction.address >
            previous->instruction.size_bytes)
        add_row(listing, (ListingRow){.kind = ROW_GAP});
    const SourceLine *line = step->line;
    if (listing->kind == LISTING_MIXED && line != NULL && line->number != 0 &&
        (previous == NULL || previous->line != line))
        add_row(listing, (ListingRow){ROW_LINE, .passage = line->passage, .number = line->number,
                                      .line = line, .piece = piece, .step = step});
    add_row(listing, (ListingRow){ROW_STEP, .piece = piece, .step = step, .heat = &step->heat});
}

/* `rows` has, for each of the graph's blocks, its first row plus one. */
static void add_arrows(const Listing *listing, uint32_t from, const uint32_t *rows, GArray *arrows)
{
    const ListingRow *row = &g_array_index(listing->rows, ListingRow, from);
    const Graph *graph = row->piece->code.graph;
    const Block *block = &g_array_index(graph->blocks, Block, row->step->block);
    const Flow flow = row->step->instruction.flow;
    if (row->kind == ROW_STEP && flow != FLOW_BRANCH && flow != FLOW_JUMP)
        return;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const Edge *edge = &g_array_index(graph->edges, Edge, block->first_edge + i);
        if ((edge->kind == EDGE_JUMP || edge->kind == EDGE_CASE) && rows[edge->to] != 0)
            g_array_append_vals(arrows, &(Arrow){from, rows[edge->to] - 1}, 1);
    }
}

static void add_piece(Listing *listing, const Piece *piece, GArray *arrows)
{
    const Graph *graph = piece->code.graph;
    add_row(listing, (ListingRow){ROW_PIECE, .piece = piece});
    add_advice(listing, piece->code.lack);
    if (listing->kind == LISTING_BLOCKS && graph != NULL && graph->irreducible)
        add_advice(listing, LISTING_IRREDUCIBLE);
    const guint first_row = listing->rows->len;
    const Step *steps = (const void *)listing->annotation->steps->data;
    for (uint32_t i = piece->first_step; i < piece->end_step; i++)
        add_step(listing, &steps[i], i > piece->first_step ? &steps[i - 1] : NULL);
    if (graph == NULL)
        return;

    g_autofree uint32_t *block_rows = g_new0(uint32_t, graph->blocks->len);
    const ListingRow *rows = (const void *)listing->rows->data;
    for (guint i = listing->rows->len; i-- > first_row;)
        if (rows[i].kind >= ROW_STEP)
            block_rows[rows[i].step->block] = i + 1;
    for (guint i = first_row; i < listing->rows->len; i++)
        if (rows[i].kind >= ROW_STEP)
            add_arrows(listing, i, block_rows, arrows);
}

/* Between instructions there is no room for each file's heading. */
static void add_source_advice(Listing *listing)
{
    const GPtrArray *passages = listing->annotation->passages;
    bool said[SOURCE_NEWER + 1] = {false};
    for (guint i = 0; i < passages->len; i++) {
        const Passage *passage = passages->pdata[i];
        const SourceState state = passage->source.state;
        if (!said[state] && source_state_advice(state) != NULL)
            add_row(listing,
                    (ListingRow){ROW_ADVICE, source_state_advice(state), .passage = passage});
        said[state] = true;
    }
}

Listing *listing_new(const Annotation *annotation, ListingKind kind, bool with_advice)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){annotation, kind, with_advice,
                         .rows = g_array_new(false, false, sizeof(ListingRow))};
    g_autoptr(GArray) arrows = g_array_new(false, false, sizeof(Arrow));
    if (kind == LISTING_SOURCE)
        add_source(listing);
    if (kind == LISTING_MIXED && with_advice)
        add_source_advice(listing);
    for (guint i = 0; kind != LISTING_SOURCE && i < annotation->pieces->len; i++)
        add_piece(listing, annotation->pieces->pdata[i], arrows);
    arrows_lay_out(listing, arrows);
    for (guint i = 0; i < listing->rows->len; i++) {
        const ListingRow *row = &g_array_index(listing->rows, ListingRow, i);
        listing->hottest = MAX(listing->hottest, listing_row_weight(listing, row));
        listing->label_width = MAX(listing->label_width, (int)strlen(listing_label(row).text));
    }
    return listing;
}

void listing_free(Listing *listing)
{
    g_array_unref(listing->rows);
    g_free(listing);
}

uint64_t listing_row_weight(const Listing *listing, const ListingRow *row)
{
    if (row->heat == NULL)
        return 0;
    const Heat heat = {row->heat->self + (row->line != NULL ? row->line->inlined : 0),
                       row->heat->total, 0};
    return annotation_rank(listing->annotation, heat);
}

ShortText listing_label(const ListingRow *row)
{
    ShortText label = {""};
    if (row->kind == ROW_LINE && row->number > 0)
        g_snprintf(label.text, sizeof label.text, "%u", row->number);
    else if (row->kind >= ROW_STEP)
        g_snprintf(label.text, sizeof label.text, "%" PRIx64, row->step->instruction.address);
    return label;
}

const char *listing_leave(BlockExit leave)
{
    static const char *const texts[] = {
        [LEAVE_RETURN] = "returns",
        [LEAVE_STOP] = "stops",
        [LEAVE_JUMP] = "jumps out",
        [LEAVE_UNKNOWN] = "jumps to an unknown place",
    };
    return texts[leave];
}

static void append_source(GString *text, const char *source)
{
    const size_t start = text->len;
    for (; *source != '\0' && text->len < MAX_TEXT_BYTES; source++) {
        if (*source != '\t')
            g_string_append_c(text, *source);
        else
            g_string_append_printf(text, "%*s",
                                   TAB_COLUMNS - (int)((text->len - start) % TAB_COLUMNS), "");
    }
}

static void describe_line(GString *text, const Listing *listing, const ListingRow *row)
{
    const Passage *passage = row->passage;
    const char *source = passage_text(passage, row->number);
    if (row->number == 0)
        g_string_append(text, "(code that the compiler gives no line)");
    else if (source == NULL)
        g_string_append(text, line_text(passage->file, row->number).text);
    else
        append_source(text,
                      listing->kind == LISTING_MIXED ? source + strspn(source, " \t") : source);
    if (listing->kind == LISTING_MIXED && passage->inlined)
        g_string_append_printf(text, "  [in %s]", passage->function);
    else if (listing->kind == LISTING_SOURCE && row->line != NULL && row->line->inner != NULL)
        g_string_append_printf(text, "  [inlines %s]", row->line->inner->passage->function);
}

static void describe_block(GString *text, const ListingRow *row)
{
    const Graph *graph = row->piece->code.graph;
    const Block *block = &g_array_index(graph->blocks, Block, row->step->block);
    g_string_append_printf(text, "%3u instr.", block->count);
    if (block->loop != NO_INDEX) {
        const NaturalLoop *loop = &g_array_index(graph->loops, NaturalLoop, block->loop);
        g_string_append_printf(
            text, ", %s %u", loop->header == row->step->block ? "heads loop" : "loop", loop->depth);
    }
    if (block->leave != LEAVE_NEVER)
        g_string_append_printf(text, ", %s", listing_leave(block->leave));
    const SourceLine *line = row->step->outer;
    if (line != NULL && line->number != 0)
        g_string_append_printf(text, ", line %u", line->number);
}

static void describe_piece(GString *text, const Piece *piece)
{
    const Routine *routine = piece->routine;
    g_string_append_printf(text, "%s%s at %s+0x%" PRIx64, piece->inlined ? "inlined into " : "",
                           routine->name, routine->module_name, routine->start);
    if (routine->size_bytes > 0)
        g_string_append_printf(text, ", %s bytes", unit_format_exact(routine->size_bytes).text);
}

char *listing_text(const Listing *listing, const ListingRow *row, Disassembler *disassembler)
{
    if (row->kind == ROW_STEP)
        return step_text(row->step, disassembler);
    GString *text = g_string_new(row->kind == ROW_GAP ? "..." : NULL);
    if (row->kind == ROW_PASSAGE)
        g_string_printf(text, "%s%s in %s", row->passage->function,
                        row->passage->inlined ? " (inlined)" : "", row->passage->file);
    else if (row->kind == ROW_PIECE)
        describe_piece(text, row->piece);
    else if (row->kind == ROW_ADVICE && row->passage != NULL)
        g_string_printf(text, "%s: %s", basename(row->passage->file), row->advice);
    else if (row->kind == ROW_ADVICE)
        g_string_assign(text, row->advice);
    else if (row->kind == ROW_LINE)
        describe_line(text, listing, row);
    else if (row->kind == ROW_BLOCK)
        describe_block(text, row);
    return g_string_free(text, false);
}

static uint64_t rank_of(const Listing *listing, uint32_t index)
{
    const Heat *heat = g_array_index(listing->rows, ListingRow, index).heat;
    return heat != NULL ? annotation_rank(listing->annotation, *heat) : 0;
}

static int by_rank(const void *left, const void *right, void *listing)
{
    const uint64_t a = rank_of(listing, *(const uint32_t *)left);
    const uint64_t b = rank_of(listing, *(const uint32_t *)right);
    return (a < b) - (a > b);
}

GArray *listing_hot_rows(const Listing *listing)
{
    GArray *hot = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < listing->rows->len; i++)
        if (rank_of(listing, i) > 0)
            g_array_append_val(hot, i);
    g_array_sort_with_data(hot, by_rank, (void *)listing);
    return hot;
}
