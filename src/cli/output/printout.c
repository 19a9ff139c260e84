#include "printout.h"

#include "../messages/say.h"
#include "../options/times.h"
#include "../options/values.h"
#include "drilltop/base/suggest.h"
#include "drilltop/model/data.h"
#include "drilltop/query/resymbolize.h"
#include "drilltop/query/select.h"

#define MAX_MODULES_WARNED_OF 3

bool printout_choose_format(Printout *printout, uint64_t text_limit, GError **error)
{
    const char *const names[] = {[FORMAT_TEXT] = "text",
                                 [FORMAT_JSON] = "json",
                                 [FORMAT_CSV] = "csv",
                                 printout->own_format,
                                 NULL};
    const Options *options = printout->options;
    uint32_t format = FORMAT_TEXT;
    if (!value_choose("format", options->format, names, &format, error))
        return false;
    printout->in_own_format = format > FORMAT_CSV;
    if (printout->in_own_format)
        format = FORMAT_TEXT;
    printout->output.format = (Format)format;
    printout->output.ascii = options->ascii || !g_get_charset(NULL);
    printout->output.limit = options->limit != OPTION_UNSET ? options->limit
                             : format == FORMAT_TEXT        ? text_limit
                                                            : 0;
    return true;
}

bool printout_open(Printout *printout, GError **error)
{
    const Options *options = printout->options;
    char **paths = options->command != NULL && options->operands[0] == NULL ? options->command
                                                                            : options->operands;
    if (paths[0] == NULL)
        return error_set(error, ERROR_USAGE, "name a recording; drilltop --record FILE makes one");
    if (paths[1 + printout->has_operand] != NULL ||
        (options->command != NULL && paths != options->command))
        return error_set(error, ERROR_USAGE, "name one recording, and only options after %s",
                         paths[0]);
    return printout_open_window(printout, paths[0], options->from, options->to, error);
}

bool printout_open_window(Printout *printout, const char *path, const char *from, const char *to,
                          GError **error)
{
    if (!printout_check_input(printout->options, path, error))
        return false;
    printout->path = path;
    Window *window = &printout->window;
    window->store = store_open(printout->path, error);
    if (window->store == NULL)
        return false;
    while (store_notice(window->store, printout->first_notices) != NULL)
        printout->first_notices++;
    return times_resolve(window->store, from, to, &window->query.window, error);
}

static void warn_from(const Printout *printout, uint32_t first)
{
    const Notice *notice;
    for (uint32_t i = first; (notice = store_notice(printout->window.store, i)) != NULL; i++)
        if (notice->warning)
            say("%s: %s", printout->path, notice->text);
}

void printout_warn(const Printout *printout)
{
    warn_from(printout, 0);
}

const Profile *printout_find_profile(const Printout *printout, const char *name, GError **error)
{
    const Store *store = printout->window.store;
    Query query = {0};
    if (query_select(&query, store, name))
        return query.profile;
    if (store_profile(store, 0) == NULL) {
        error_set(error, ERROR_FAILED, "%s has counters but no samples; try drilltop counters",
                  printout->path);
        return NULL;
    }

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; query_select_index(&query, store, i); i++) {
        if (g_ascii_strcasecmp(query.profile->source, name) == 0)
            return query.profile;
        g_ptr_array_add(names, (char *)query_name(&query));
    }
    g_ptr_array_add(names, NULL);
    uint32_t index;
    return value_choose("profile", name, (const char *const *)names->pdata, &index, error)
               ? store_profile(store, index)
               : NULL;
}

static int32_t filter_id(uint64_t id)
{
    return id != OPTION_UNSET ? (int32_t)id : FILTER_ANY;
}

static void warn_of_missing_names(const Tally *tally)
{
    const MissingNames *missing;
    for (uint32_t i = 0; (missing = tally_missing_names(tally, i)) != NULL; i++) {
        if (i == MAX_MODULES_WARNED_OF) {
            say("more modules lack names; report --format json lists them all");
            return;
        }
        say("%s: %s", missing->module, missing->advice);
    }
}

static char *suggest_rows(const Tally *tally, GroupBy group, const char *typed)
{
    g_autoptr(GArray) rows = hotspots_list(tally, group);
    g_autofree const char **names = g_new0(const char *, rows->len + 1);
    for (guint i = 0; i < rows->len; i++)
        names[i] = g_array_index(rows, Hotspot, i).name;
    return suggest_names(typed, names);
}

/* Without this warning, a mistyped name would look like an idle process. */
static void warn_of_unknown_comm(const Window *window)
{
    const char *comm = window->query.filter.comm;
    if (comm == NULL || tally_totals(window->tally)->samples > 0)
        return;
    Query everyone = window->query;
    everyone.filter.comm = NULL;
    g_autoptr(Tally) tally = tally_new(window->store, &everyone);
    if (tally_totals(tally)->samples == 0)
        return;
    g_autofree char *hint = suggest_rows(tally, GROUP_PROCESS, comm);
    say("no sample in the window matches --comm '%s'%s", comm,
        hint[0] != '\0' ? hint : "; drilltop report --by thread lists the names");
}

void printout_resymbolize(const Printout *printout, TimeRange range)
{
    const SymbolOptions symbols = options_symbols(printout->options);
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    resymbolizer_apply(printout->window.store, range, &symbols, notices);
    for (guint i = 0; i < notices->len; i++)
        say("%s", (const char *)notices->pdata[i]);
}

Filter printout_filter(const Options *options)
{
    Filter filter = {
        .pid = filter_id(options->pid),
        .tid = filter_id(options->tid),
        .cpu = filter_id(options->cpu),
        .comm = options->comm,
        .cgroup = options->cgroup,
        .module = options->module,
        .function = options->function,
        .code_start = options->addresses.start,
        .code_end = options->addresses.end,
        .object = options->object,
    };
    for (guint i = 0; options->where != NULL && i < options->where->len; i++)
        filter_add_label(&filter, g_array_index(options->where, LabelFilter, i));
    if (options->data_addresses.end != 0)
        filter_add_label(&filter,
                         (LabelFilter){ADDRESS_LABEL, .from = MAX(options->data_addresses.start, 1),
                                       .to = options->data_addresses.end});
    return filter;
}

bool printout_choose_profile(Printout *printout, GError **error)
{
    const char *event = printout->event != NULL ? printout->event : printout->options->event;
    Query *query = &printout->window.query;
    query->profile = printout_find_profile(printout, event, error);
    query_select(query, printout->window.store, event);
    return query->profile != NULL;
}

bool printout_choose_samples(Printout *printout, GError **error)
{
    Query *query = &printout->window.query;
    query->filter = printout_filter(printout->options);
    return printout_choose_profile(printout, error) &&
           printout_check_labels(printout->window.store, query->profile, &query->filter, error) &&
           (printout->group != GROUP_LABEL || printout_choose_group_label(printout, error));
}

bool printout_sum(Printout *printout, GError **error)
{
    Window *window = &printout->window;
    printout_warn(printout);
    if (!printout_choose_samples(printout, error))
        return false;
    printout_resymbolize(printout, window->query.window);
    window->tally = tally_new_by(window->store, &window->query, printout->group);

    warn_of_unknown_comm(window);
    warn_of_missing_names(window->tally);
    /* CSV has no header for the sample count, so it goes to standard error. */
    if (printout->output.format == FORMAT_CSV) {
        g_autofree char *samples = window_describe_samples(window);
        say("%s", samples);
    }
    return true;
}

bool printout_refuse_function(const Tally *tally, const char *name, GError **error)
{
    g_autofree char *hint = suggest_rows(tally, GROUP_FUNCTION, name);
    return error_set(error, ERROR_USAGE, "no stack in the window holds '%s'%s", name,
                     hint[0] != '\0' ? hint : "; drilltop report lists the functions");
}

void printout_clear(Printout *printout)
{
    const Store *store = printout->window.store;
    if (store != NULL && store_notice(store, printout->first_notices) != NULL) {
        /* With 2>&1 the warning would otherwise land inside a row. main() checks for errors. */
        fflush(stdout);
        warn_from(printout, printout->first_notices);
    }
    if (printout->file != NULL)
        output_file_discard(g_steal_pointer(&printout->file), NULL);
    g_clear_pointer(&printout->window.tally, tally_free);
    g_clear_pointer(&printout->window.store, store_free);
}
