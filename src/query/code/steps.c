/* Questions about a finished annotation. */
#include <inttypes.h>

#include "drilltop/base/search.h"
#include "drilltop/query/annotation.h"

#define STUB_SUFFIX "@plt"

uint64_t annotation_rank(const Annotation *annotation, Heat heat)
{
    return annotation->by_total ? heat.total : heat.self;
}

static bool ends_after(const Instruction *instruction, uint64_t address)
{
    return instruction->address >= address ||
           address - instruction->address < instruction->size_bytes;
}

uint32_t annotation_step_from(const Annotation *annotation, const Piece *piece, uint64_t address)
{
    const Step *steps = (const Step *)annotation->steps->data;
    return SEARCH_FIRST(i, piece->first_step, piece->end_step,
                        ends_after(&steps[i].instruction, address));
}

const Step *annotation_block_step(const Annotation *annotation, const Piece *piece, uint32_t block)
{
    const uint32_t index =
        annotation_step_from(annotation, piece, graph_block_start(piece->code.graph, block));
    const Step *step =
        index < piece->end_step ? &g_array_index(annotation->steps, Step, index) : NULL;
    return step != NULL && step->block == block ? step : NULL;
}

const char *passage_text(const Passage *passage, uint32_t number)
{
    const SourceText *text = passage->source.text;
    return text != NULL && number - 1 < text->lines->len ? text->lines->pdata[number - 1] : NULL;
}

/* The function that the instruction itself names. */
static bool named_destination(const Step *step, Routine *routine, GString *scratch)
{
    const Graph *graph = step->piece->code.graph;
    const CodeTarget *target =
        graph != NULL ? code_target(graph->code, step->instruction.target) : NULL;
    if (target == NULL)
        return false;
    const Routine *home = step->piece->routine;
    g_string_printf(scratch, "%s+0x%" PRIx64, home->module_name, target->start);
    *routine = (Routine){home->module, home->module_name,
                         target->name != NULL ? target->name : scratch->str, target->start,
                         .size_bytes = target->size_bytes};
    return true;
}

bool step_destination(const Step *step, Routine *routine, GString *scratch)
{
    const bool named = named_destination(step, routine, scratch);
    const Flow flow = step->instruction.flow;
    const bool may_call = flow == FLOW_CALL || flow == FLOW_STOP || step->block == NO_INDEX;
    if (!may_call || step->callee == NULL ||
        (named && !g_str_has_suffix(routine->name, STUB_SUFFIX)))
        return named;
    *routine = *step->callee;
    return true;
}

char *step_text(const Step *step, Disassembler *disassembler)
{
    const Graph *graph = step->piece->code.graph;
    GString *text = g_string_new(NULL);
    if (graph != NULL) {
        g_autofree char *spelled =
            disassembler_format(disassembler, graph->code, &step->instruction);
        g_string_append(text, spelled);
    }
    g_autoptr(GString) scratch = g_string_new(NULL);
    Routine routine;
    if (named_destination(step, &routine, scratch)) {
        g_string_append_printf(text, " <%s", routine.name);
        if (step->instruction.target != routine.start)
            g_string_append_printf(text, "+0x%" PRIx64, step->instruction.target - routine.start);
        g_string_append_c(text, '>');
    } else if (step_destination(step, &routine, scratch)) {
        g_string_append_printf(text, "%s; mostly to %s", graph != NULL ? "  " : "", routine.name);
    }
    return g_string_free(text, false);
}

const char *annotation_skid(const Profile *profile)
{
    /* The kernel or the program reports these from the very instruction. */
    const uint32_t unsampled = PROFILE_WAITS_FOR_CPU | PROFILE_COUNTS_CALLS | PROFILE_ALLOCATIONS;
    if (profile->exact || (profile->traits & unsampled) != 0 ||
        g_regex_match_simple("faults|switch|schedstat|migrations", profile->source, 0, 0))
        return NULL;
    if (g_regex_match_simple("[:/][ukhHG]*[pP]+[ukhHG]*$|precise=[1-3]|^mem-|^ibs_",
                             profile->source, 0, 0))
        return "Skid: small at most, since precise sampling was asked for.";
    return "Skid: a sample can land a few instructions after the one to blame.";
}
