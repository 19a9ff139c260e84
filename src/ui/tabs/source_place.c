#include "source_place.h"

SourcePlace place_in_routine(const Routine *routine, SourceMode mode, uint64_t address)
{
    Routine kept = *routine;
    kept.name = g_intern_string(routine->name);
    kept.module_name = g_intern_string(routine->module_name);
    kept.module.path = g_intern_string(routine->module.path);
    kept.module.build_id = g_intern_string(routine->module.build_id);
    return (SourcePlace){kept.name, kept.module_name, kept, mode, NULL, address};
}

const char *place_line_name(const Passage *passage, uint32_t number)
{
    g_autofree char *name = g_strdup_printf("%s:%u", passage->file, number);
    return g_intern_string(name);
}

void place_at_row(SourcePlace *place, const ListingRow *row)
{
    place->line = row->kind == ROW_LINE ? place_line_name(row->passage, row->number) : NULL;
    place->address = row->step != NULL ? row->step->instruction.address : 0;
}

const Step *place_hottest_step(const Annotation *annotation, const SourceLine *line, bool calling)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    const Step *hottest = NULL;
    for (guint i = 0; line != NULL && i < annotation->steps->len; i++) {
        const Step *step = &g_array_index(annotation->steps, Step, i);
        Routine callee;
        if ((step->line == line || step->outer == line) &&
            (hottest == NULL || step->heat.total > hottest->heat.total) &&
            (!calling || step_destination(step, &callee, scratch)))
            hottest = step;
    }
    return hottest;
}

static bool is_named(const char *name, const Passage *passage, uint32_t number)
{
    const size_t length = strlen(passage->file);
    return name != NULL && strncmp(name, passage->file, length) == 0 && name[length] == ':' &&
           g_ascii_strtoull(name + length + 1, NULL, 10) == number;
}

static const Step *find_step(const SourcePlace *place, const Annotation *annotation)
{
    for (guint i = 0; place->address != 0 && i < annotation->pieces->len; i++) {
        const Piece *piece = annotation->pieces->pdata[i];
        const uint32_t index = annotation_step_from(annotation, piece, place->address);
        if (index < piece->end_step && place->address >= piece->routine->start)
            return &g_array_index(annotation->steps, Step, index);
    }
    for (guint i = 0; i < annotation->lines->len; i++) {
        const SourceLine *line = annotation->lines->pdata[i];
        if (is_named(place->line, line->passage, line->number))
            return place_hottest_step(annotation, line, false);
    }
    return NULL;
}

static bool shows_step(const ListingRow *row, const Step *step)
{
    if (row->kind == ROW_BLOCK)
        return row->piece == step->piece && row->step->block == step->block;
    if (row->kind == ROW_STEP)
        return row->step == step;
    return row->step == NULL && row->line != NULL && row->line == step->line;
}

uint32_t place_find_row(const SourcePlace *place, const Listing *listing)
{
    const ListingRow *rows = (const void *)listing->rows->data;
    /* A line of one function may also be shown as another's context. */
    uint32_t named = NO_INDEX;
    for (guint i = 0; listing->kind == LISTING_SOURCE && i < listing->rows->len; i++)
        if (rows[i].kind == ROW_LINE && is_named(place->line, rows[i].passage, rows[i].number) &&
            (named == NO_INDEX || rows[named].line == NULL))
            named = i;
    if (named != NO_INDEX)
        return named;
    const Step *step = find_step(place, listing->annotation);
    for (guint i = 0; step != NULL && i < listing->rows->len; i++)
        if (shows_step(&rows[i], step))
            return i;
    g_autoptr(GArray) hot = listing_hot_rows(listing);
    return hot->len > 0 ? g_array_index(hot, uint32_t, 0) : listing->rows->len > 1;
}
