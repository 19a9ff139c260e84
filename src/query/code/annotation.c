#include "drilltop/query/annotation.h"

#include "drilltop/base/compare.h"
#include "drilltop/base/idmap.h"

/* A small function may be inlined in thousands of places. The lighter ones show no code. */
#define MAX_PIECES_WITH_CODE 32
#define MAX_PASSAGES_WITH_TEXT 256
/* A function "mostly calls" if its self weight is less than its total divided by this. */
#define CALLER_RATIO 10

/* A piece under construction. */
typedef struct {
    Piece piece;
    GPtrArray *sites;
    uint64_t weight;
} PieceBuilder;

typedef struct {
    Annotation *annotation;
    IdMap function_ids, passage_ids, line_ids;
    GArray *credits;
} AnnotationBuilder;

/* Where the function is among the levels, or `count`. */
static uint32_t level_of(const char *function, const SourceFrame *levels, uint32_t count)
{
    uint32_t level = 0;
    while (level < count && strcmp(levels[level].function, function) != 0)
        level++;
    return level;
}

static void free_part(void *data)
{
    PieceBuilder *part = data;
    g_clear_pointer(&part->piece.code.graph, graph_unref);
    g_free(part->piece.blocks);
    g_free(part->piece.loops);
    g_ptr_array_unref(part->sites);
    g_free(part);
}

static PieceBuilder *add_part(Annotation *annotation, const Routine *routine)
{
    PieceBuilder *part = g_new0(PieceBuilder, 1);
    part->piece.routine = routine;
    part->piece.inlined = strcmp(routine->name, annotation->function) != 0;
    part->sites = g_ptr_array_new();
    g_ptr_array_add(annotation->pieces, part);
    return part;
}

static int compare_parts(const void *left, const void *right)
{
    const PieceBuilder *a = *(PieceBuilder *const *)left;
    const PieceBuilder *b = *(PieceBuilder *const *)right;
    if (a->piece.inlined != b->piece.inlined)
        return a->piece.inlined ? 1 : -1;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

static void find_parts(Annotation *annotation, const Sites *sites, const Routine *wanted)
{
    g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sites->all->len; i++) {
        Site *site = sites->all->pdata[i];
        const Routine *routine = site->routine;
        if (level_of(annotation->function, site->levels, site->level_count) == site->level_count ||
            !module_name_matches(routine->module_name, routine->module.path, annotation->module))
            continue;
        PieceBuilder *part = g_hash_table_lookup(parts, routine);
        if (part == NULL)
            g_hash_table_insert(parts, (void *)routine, part = add_part(annotation, routine));
        g_ptr_array_add(part->sites, site);
        part->weight += site->heat.total;
        if (wanted != NULL && wanted->start == routine->start)
            wanted = NULL;
    }
    if (wanted != NULL)
        add_part(annotation, wanted);
    g_ptr_array_sort(annotation->pieces, compare_parts);
}

static const Code *code_of(const Piece *piece)
{
    return piece->code.graph != NULL ? piece->code.graph->code : NULL;
}

static SourceLine *find_line(AnnotationBuilder *builder, const Piece *piece,
                             const SourceFrame *level)
{
    Annotation *annotation = builder->annotation;
    if (level->file == NULL)
        return NULL;
    const char *function = g_string_chunk_insert_const(annotation->strings, level->function);
    const char *file = g_string_chunk_insert_const(annotation->strings, level->file);
    const uint32_t function_id = idmap_number(&builder->function_ids, (uintptr_t)function, 0);
    GPtrArray *passages = annotation->passages;
    const uint32_t passage_id = idmap_number(&builder->passage_ids, (uintptr_t)file, function_id);
    if (passage_id > passages->len) {
        const Passage passage = {function, file, function != annotation->function,
                                 .routine = piece->routine, .code = code_of(piece)};
        g_ptr_array_add(passages, g_memdup2(&passage, sizeof passage));
    }
    GPtrArray *lines = annotation->lines;
    const uint32_t id = idmap_number(&builder->line_ids, level->line, passage_id);
    if (id > lines->len) {
        const SourceLine line = {passages->pdata[passage_id - 1], .number = level->line};
        g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
    }
    return lines->pdata[id - 1];
}

/* Gives a step its lines and, where there is a site, credits them with it. */
static void place_step(AnnotationBuilder *builder, Step *step, const SourceFrame *levels,
                       uint32_t count, const Site *site)
{
    const uint32_t own = level_of(builder->annotation->function, levels, count);
    if (own == count)
        return;
    step->line = find_line(builder, step->piece, &levels[count - 1]);
    for (uint32_t i = own; i < count; i++) {
        const bool innermost = i == count - 1;
        SourceLine *line =
            innermost ? (SourceLine *)step->line : find_line(builder, step->piece, &levels[i]);
        if (i == own)
            step->outer = line;
        if (line == NULL || site == NULL)
            continue;
        credits_add(builder->credits, site, &line->heat, innermost);
        credits_add(builder->credits, site, (Heat *)&line->passage->heat, innermost);
        line->inlined += innermost ? 0 : site->heat.self;
    }
}

DEFINE_ASCENDING(by_address, Site *, item->address)

static void add_instructions(AnnotationBuilder *builder, PieceBuilder *part)
{
    Piece *piece = &part->piece;
    const Graph *graph = piece->code.graph;
    piece->blocks = g_new0(Heat, graph->blocks->len);
    piece->loops = g_new0(Heat, graph->loops->len);
    Site *const *sites = (Site *const *)part->sites->pdata;
    for (guint i = 0, next = 0; i < graph->instructions->len; i++) {
        Step step = {piece, g_array_index(graph->instructions, Instruction, i),
                     .block = g_array_index(graph->block_of, uint32_t, i)};
        const uint64_t end = step.instruction.address + step.instruction.size_bytes;
        const guint first = next;
        while (next < part->sites->len && sites[next]->address < end)
            next++;
        uint32_t count;
        const SourceFrame *levels = code_levels_at(graph->code, step.instruction.address, &count);
        place_step(builder, &step, levels, count, NULL);
        if (!piece->inlined || step.outer != NULL || next > first)
            g_array_append_val(builder->annotation->steps, step);
    }
}

static void add_steps(AnnotationBuilder *builder, PieceBuilder *part)
{
    GArray *steps = builder->annotation->steps;
    Piece *piece = &part->piece;
    g_ptr_array_sort(part->sites, by_address);
    piece->first_step = steps->len;
    if (piece->code.graph != NULL)
        add_instructions(builder, part);
    for (guint i = 0; piece->code.graph == NULL && i < part->sites->len; i++) {
        const Site *site = part->sites->pdata[i];
        const Step step = {piece, {.address = site->address}, .block = NO_INDEX};
        g_array_append_val(steps, step);
    }
    piece->end_step = steps->len;
}

static void credit_site(AnnotationBuilder *builder, const Piece *piece, const Site *site)
{
    Annotation *annotation = builder->annotation;
    credits_add(builder->credits, site, &annotation->heat, true);
    const uint32_t index = annotation_step_from(annotation, piece, site->address);
    if (index == piece->end_step)
        return;
    Step *step = &g_array_index(annotation->steps, Step, index);
    credits_add(builder->credits, site, &step->heat, true);
    /* A return address points to a call's last byte. A frame below any other byte is an interrupt.
     */
    if (site->address + 1 >= step->instruction.address + step->instruction.size_bytes)
        step->callee = site->callee;

    const Graph *graph = piece->code.graph;
    uint32_t count = site->level_count;
    const SourceFrame *levels = site->levels;
    if (levels[0].file == NULL && graph != NULL)
        levels = code_levels_at(graph->code, site->address, &count);
    place_step(builder, step, levels, count, site);
    if (graph == NULL)
        return;
    credits_add(builder->credits, site, &piece->blocks[step->block], true);
    credits_add_loops(builder->credits, site, graph, piece->loops);
}

static int compare_passages(const void *left, const void *right)
{
    const Passage *a = *(Passage *const *)left;
    const Passage *b = *(Passage *const *)right;
    if (a->inlined != b->inlined)
        return a->inlined ? 1 : -1;
    if (a->heat.total != b->heat.total)
        return a->heat.total > b->heat.total ? -1 : 1;
    const int by_function = strcmp(a->function, b->function);
    return by_function != 0 ? by_function : strcmp(a->file, b->file);
}

static int compare_lines(const void *left, const void *right)
{
    const SourceLine *a = *(SourceLine *const *)left;
    const SourceLine *b = *(SourceLine *const *)right;
    if (a->passage != b->passage)
        return compare_passages(&a->passage, &b->passage);
    return (a->number > b->number) - (a->number < b->number);
}

static void finish_lines(Annotation *annotation, CodeLoader *loader, Store *store)
{
    g_ptr_array_sort(annotation->passages, compare_passages);
    g_ptr_array_sort(annotation->lines, compare_lines);
    annotation->unplaced = annotation->heat.self;
    for (guint i = 0; i < annotation->passages->len; i++) {
        Passage *passage = annotation->passages->pdata[i];
        annotation->unplaced -= passage->heat.self;
        passage->source =
            i < MAX_PASSAGES_WITH_TEXT
                ? code_loader_source(loader, store, passage->routine, passage->code, passage->file)
                : (SourceAnswer){.state = SOURCE_MISSING};
        annotation->pending |= passage->source.state == SOURCE_PENDING;
    }
    for (guint i = 0; i < annotation->steps->len; i++) {
        const Step *step = &g_array_index(annotation->steps, Step, i);
        SourceLine *outer = (SourceLine *)step->outer;
        if (outer != NULL && step->line != NULL && step->line != outer && step->heat.total > 0 &&
            (outer->inner == NULL || step->line->heat.total > outer->inner->heat.total))
            outer->inner = step->line;
    }
}

static void free_passage(void *data)
{
    Passage *passage = data;
    g_clear_pointer(&passage->source.text, source_unref);
    g_free(passage);
}

Annotation *annotation_new(const Sites *sites, const AnnotationTarget *aim, CodeLoader *loader,
                           Store *store)
{
    Annotation *annotation = g_new(Annotation, 1);
    *annotation = (Annotation){
        .pieces = g_ptr_array_new_with_free_func(free_part),
        .steps = g_array_new(false, false, sizeof(Step)),
        .passages = g_ptr_array_new_with_free_func(free_passage),
        .lines = g_ptr_array_new_with_free_func(g_free),
        .strings = g_string_chunk_new(1024),
    };
    annotation->function = g_string_chunk_insert_const(annotation->strings, aim->function);
    annotation->module = g_string_chunk_insert_const(annotation->strings, aim->module);
    find_parts(annotation, sites, aim->routine);

    g_autoptr(GArray) credits = credits_new();
    AnnotationBuilder builder = {.annotation = annotation, .credits = credits};
    for (guint i = 0; i < annotation->pieces->len; i++) {
        PieceBuilder *part = annotation->pieces->pdata[i];
        part->piece.code =
            i < MAX_PIECES_WITH_CODE
                ? code_loader_code(loader, store, part->piece.routine)
                : (CodeAnswer){.lack = "Only the heaviest copies of a function show their code."};
        annotation->pending |= part->piece.code.pending;
        add_steps(&builder, part);
    }
    /* Credits point into the steps, so those must be complete. */
    for (guint i = 0; i < annotation->pieces->len; i++) {
        const PieceBuilder *part = annotation->pieces->pdata[i];
        for (guint j = 0; j < part->sites->len; j++)
            credit_site(&builder, &part->piece, part->sites->pdata[j]);
    }
    sites_credit(sites, credits);
    idmap_clear(&builder.function_ids);
    idmap_clear(&builder.passage_ids);
    idmap_clear(&builder.line_ids);

    annotation->by_total = annotation->heat.self < annotation->heat.total / CALLER_RATIO;
    finish_lines(annotation, loader, store);
    return annotation;
}

void annotation_free(Annotation *annotation)
{
    g_ptr_array_unref(annotation->pieces);
    g_array_unref(annotation->steps);
    g_ptr_array_unref(annotation->passages);
    g_ptr_array_unref(annotation->lines);
    g_string_chunk_free(annotation->strings);
    g_free(annotation);
}
