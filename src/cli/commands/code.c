/* drilltop annotate, loops and addresses: the commands that look inside functions. */
#include <unistd.h>

#include "../messages/say.h"
#include "../options/values.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/base/suggest.h"
#include "drilltop/report/code.h"

#define LISTING_TEXT_ROWS 200
#define LOOP_TEXT_ROWS 30
#define DEFAULT_BUCKETS 32
#define MAX_BUCKETS 65536
#define PROGRESS_NS NS_PER_S

typedef struct {
    Printout printout;
    Sites *sites;
    CodeLoader *loader;
    const char *name; /* the second operand */
    Routine unsampled;
} CodeCommand;

static void code_command_clear(CodeCommand *command)
{
    g_clear_pointer(&command->sites, sites_free);
    g_clear_pointer(&command->loader, code_loader_free);
    printout_clear(&command->printout);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeCommand, code_command_clear)

/* Takes the second operand, for the commands that have one. */
static bool take_name(CodeCommand *command, const char *usage, GError **error)
{
    char **operands = command->printout.options->operands;
    if (g_strv_length(operands) != 2)
        return error_set(error, ERROR_USAGE, "say: drilltop %s; drilltop report lists the names",
                         usage);
    command->printout.has_operand = true;
    command->name = operands[1];
    return true;
}

static bool load_samples(CodeCommand *command, uint64_t text_rows, GError **error)
{
    Printout *printout = &command->printout;
    if (!printout_choose_format(printout, text_rows, error) || !printout_open(printout, error) ||
        !printout_sum(printout, error))
        return false;
    const SymbolOptions symbols = options_symbols(printout->options);
    command->loader =
        code_loader_new(&symbols, (const char *const *)printout->options->source_dirs);
    command->sites = sites_new(printout->window.store, &printout->window.query);
    return true;
}

static void wait_for_loader(CodeLoader *loader)
{
    while (!code_loader_wait(loader, PROGRESS_NS)) {
        g_autofree char *progress = code_loader_progress(loader);
        if (progress != NULL && isatty(STDERR_FILENO))
            say("%s", progress);
    }
}

/* The sampled routine with the most weight that has this name, or contains MODULE+0xADDRESS. */
static const Routine *find_routine(const Sites *sites, const char *name)
{
    const char *plus = g_strrstr(name, "+0x");
    guint64 address = 0;
    if (plus != NULL && !g_ascii_string_to_unsigned(plus + 3, 16, 0, UINT64_MAX, &address, NULL))
        plus = NULL;
    g_autofree char *module = plus != NULL ? g_strndup(name, (size_t)(plus - name)) : NULL;
    for (guint i = 0; i < sites->routines->len; i++) {
        const Routine *routine = sites->routines->pdata[i];
        if (function_name_matches(routine->name, name) ||
            (g_strcmp0(routine->module_name, module) == 0 &&
             address_range_holds(histogram_routine_range(routine), address)))
            return routine;
    }
    return NULL;
}

/* The heaviest instance of a template, whose arguments nobody wants to type. */
static const Function *find_instance(const Tally *tally, const char *name)
{
    g_autofree char *prefix = g_strconcat(name, "<", NULL);
    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_FUNCTION);
    for (guint i = 0; i < rows->len; i++)
        if (g_str_has_prefix(g_array_index(rows, Hotspot, i).name, prefix))
            return g_array_index(rows, Hotspot, i).function;
    return NULL;
}

static bool find_aim(CodeCommand *command, AnnotationTarget *aim, GError **error)
{
    const Tally *tally = command->printout.window.tally;
    const Function *function =
        tally_find_function(tally, command->name, command->printout.options->module);
    if (function == NULL)
        function = find_instance(tally, command->name);
    if (function != NULL) {
        *aim = (AnnotationTarget){function->name, function->module, NULL};
        return true;
    }
    const Routine *routine = find_routine(command->sites, command->name);
    if (routine == NULL &&
        code_loader_look_up(command->loader, command->sites, command->name, &command->unsampled)) {
        routine = &command->unsampled;
        say("%s has no samples in the window", command->name);
    }
    if (routine == NULL)
        return printout_refuse_function(tally, command->name, error);
    *aim = (AnnotationTarget){routine->name, routine->module_name, routine};
    return true;
}

static Annotation *annotate(const CodeCommand *command, const AnnotationTarget *aim)
{
    for (;; wait_for_loader(command->loader)) {
        g_autoptr(Annotation) annotation =
            annotation_new(command->sites, aim, command->loader, command->printout.window.store);
        if (!annotation->pending)
            return g_steal_pointer(&annotation);
    }
}

static bool run_annotate(const Options *options, GError **error)
{
    static const char *const shows[] = {"lines", "mixed", "instructions", "blocks", "loops", NULL};
    g_auto(CodeCommand) command = {.printout = {.options = options, .own_format = "dot"}};
    uint32_t show = SHOW_USUAL;
    if (!take_name(&command, "annotate FILE FUNCTION", error) ||
        !value_choose("part", options->show, shows, &show, error))
        return false;
    AnnotationTarget aim = {0};
    if (!load_samples(&command, LISTING_TEXT_ROWS, error) || !find_aim(&command, &aim, error))
        return false;

    const bool dot = command.printout.in_own_format;
    g_autoptr(Annotation) annotation = annotate(&command, &aim);
    if (annotation->pieces->len == 0)
        return error_set(error, ERROR_FAILED,
                         "'%s' has no address in the window, and so no code to show", aim.function);
    const char *lack = ((const Piece *)annotation->pieces->pdata[0])->code.lack;
    if (lack != NULL && dot)
        return error_set(error, ERROR_FAILED, "%s has no graph. %s", aim.function, lack);
    if (lack != NULL && (command.printout.output.format != FORMAT_TEXT || show == SHOW_LOOPS))
        say("%s: %s", aim.function, lack);
    if (!printout_begin(&command.printout, error))
        return false;
    if (dot)
        report_annotation_dot(command.printout.output.file, annotation);
    else
        report_annotation(&command.printout.output, &command.printout.window, annotation,
                          (Show)show);
    return printout_finish(&command.printout, error);
}

static bool run_loops(const Options *options, GError **error)
{
    g_auto(CodeCommand) command = {.printout.options = options};
    if (!load_samples(&command, LOOP_TEXT_ROWS, error) || !printout_begin(&command.printout, error))
        return false;
    for (;; wait_for_loader(command.loader)) {
        g_autoptr(HotLoops) loops =
            hot_loops_new(command.sites, command.loader, command.printout.window.store);
        if (loops->pending)
            continue;
        report_hot_loops(&command.printout.output, &command.printout.window, loops);
        return printout_finish(&command.printout, error);
    }
}

/* Finds the named function or module. Returns one of its routines, and sets its `range`. */
static const Routine *find_addresses(const CodeCommand *command, AddressRange *range,
                                     GError **error)
{
    const Routine *routine = find_routine(command->sites, command->name);
    if (routine != NULL) {
        *range = histogram_routine_range(routine);
        return routine;
    }
    const GPtrArray *routines = command->sites->routines;
    g_autofree const char **names = g_new0(const char *, 2 * routines->len + 1);
    for (guint i = 0; i < routines->len; i++) {
        routine = routines->pdata[i];
        if (module_name_matches(routine->module_name, routine->module.path, command->name)) {
            *range = histogram_module_range(command->sites, routine);
            return routine;
        }
        names[2 * i] = routine->name;
        names[2 * i + 1] = routine->module_name;
    }
    g_autofree char *hint = suggest_names(command->name, names);
    if (tally_find_function(command->printout.window.tally, command->name, NULL) != NULL)
        error_set(error, ERROR_USAGE, "'%s' is only ever inlined; name its module, or annotate it",
                  command->name);
    else
        error_set(error, ERROR_USAGE, "no module or function '%s' in the window%s", command->name,
                  hint);
    return NULL;
}

static bool run_addresses(const Options *options, GError **error)
{
    /* Here --address zooms. As a filter too, it would change what the percentages are of. */
    Options unfiltered = *options;
    unfiltered.addresses = (AddressRange){0};
    g_auto(CodeCommand) command = {.printout.options = &unfiltered};
    if (!take_name(&command, "addresses FILE MODULE|FUNCTION", error))
        return false;
    AddressRange range;
    const Routine *member =
        load_samples(&command, 0, error) ? find_addresses(&command, &range, error) : NULL;
    if (member == NULL || !printout_begin(&command.printout, error))
        return false;
    const uint64_t limit = options->limit == OPTION_UNSET ? DEFAULT_BUCKETS : options->limit;
    g_autoptr(GArray) buckets = histogram_count(
        command.sites, member, options->addresses.end != 0 ? options->addresses : range,
        limit == 0 ? MAX_BUCKETS : (uint32_t)MIN(limit, MAX_BUCKETS));
    report_histogram(&command.printout.output, &command.printout.window, member->module_name,
                     buckets);
    return printout_finish(&command.printout, error);
}

const Command command_annotate = {
    .name = "annotate",
    .summary = "a function's lines, instructions, blocks and loops",
    .operand = "FUNCTION",
    .groups = OPTIONS_QUERYING | OPTIONS_CODE | OPTIONS_ANNOTATE,
    .run = run_annotate,
};

const Command command_loops = {
    .name = "loops",
    .summary = "the hottest loops and recursions",
    .groups = OPTIONS_QUERYING | OPTIONS_CODE | OPTIONS_TABLE,
    .run = run_loops,
};

const Command command_addresses = {
    .name = "addresses",
    .summary = "a histogram of samples over a module's or function's addresses",
    .operand = "MODULE|FUNCTION",
    .groups = OPTIONS_QUERYING | OPTIONS_CODE | OPTIONS_TABLE,
    .run = run_addresses,
};
