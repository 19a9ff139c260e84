#include "options.h"

#include "drilltop/base/memory_limit.h"
#include "drilltop/capture/profiler.h"
#include "values.h"

#define FIELD(kind, field) .type = &value_##kind, .offset = offsetof(Options, field)
#define MAX_ID "2147483647"

/* clang-format off */
static const Option table[] = {
    {OPTIONS_COLLECT, 0, "record", "FILE", "also save to FILE or DIR/; - is standard output",
     FIELD(text, record)},
    {OPTIONS_COLLECT, 0, "max-size", "SIZE", "delete the oldest files of DIR/ past this (1G)",
     FIELD(size, max_size_bytes), "1M", "1048576G", .configurable = true},
    {OPTIONS_COLLECT, 0, "max-age", "T", "and those that are older than this (7d)",
     FIELD(age, max_age_ns), "1s", "3650d", .configurable = true},
    {OPTIONS_COLLECT, 0, "force", NULL, "let --record replace a file",
     FIELD(flag, force)},
    {OPTIONS_COLLECT, 0, "headless", NULL, "no screen; implied by --record without a terminal",
     FIELD(flag, headless)},
    {OPTIONS_COLLECT, 0, "duration", "T", "stop after T: 90, 30s, 5m, 1h",
     FIELD(duration, duration_ns), "1ms", "87600h"},
    {OPTIONS_COLLECT, 'a', "all", NULL, "profile everything, not only COMMAND",
     FIELD(flag, whole_system)},
    {OPTIONS_COLLECT, 'p', "pid", "PID[,...]", "profile only these processes",
     FIELD(pids, pids), "1", MAX_ID},
    {OPTIONS_COLLECT, 0, "cgroup", "PATH", "profile only this cgroup",
     FIELD(text, cgroup), .once = true},
    {OPTIONS_COLLECT, 'i', "interval", "T", "counter interval, down to 10ms (250ms)",
     FIELD(duration, interval_ns), "10ms", "1h", .configurable = true},
    {OPTIONS_COLLECT | OPTIONS_DOCTOR, 'F', "frequency", "HZ", "samples a second on each CPU (99)",
     FIELD(frequency, frequency_hz), "1", "1000000", .configurable = true},
    {OPTIONS_COLLECT, 'e', "event", "SPEC", "sample this event too; repeatable",
     FIELD(list, events), .configurable = true},
    {OPTIONS_COLLECT, 0, "heap", NULL, "follow every allocation that COMMAND makes",
     FIELD(flag, heap)},
    {OPTIONS_COLLECT, 0, "calls", NULL, "exact call graph; needs -finstrument-functions",
     FIELD(flag, calls)},
    {OPTIONS_COLLECT, 0, "count", "FUNCTION", "count its calls, in any program; globs; repeatable",
     FIELD(texts, count)},
    {OPTIONS_COLLECT | OPTIONS_CUT, 0, "command-lines", NULL, "keep all arguments, secrets included",
     FIELD(flag, command_lines)},
    {OPTIONS_COLLECT | OPTIONS_CUT, 0, "no-command-lines", NULL, "leave out processes' arguments",
     FIELD(flag, no_command_lines), .configurable = true},
    {OPTIONS_COLLECT, 0, "lines", NULL, "record lines even for programs with large DWARF",
     FIELD(flag, lines), .configurable = true},
    {OPTIONS_COLLECT, 0, "no-pmu", NULL, "do not chart and sample IPC and misses unasked",
     FIELD(flag, no_pmu), .configurable = true},
    {OPTIONS_COLLECT | OPTIONS_DOCTOR, 0, "stack-size", "SIZE",
     "user stack to unwind, up to 63K (48K)",
     FIELD(size, stack_bytes), "512", "63K", .configurable = true},
    {OPTIONS_COLLECT, 0, "trigger", "EXPR", "save a file on 'cpu.busy > 90% for 5s'; repeatable",
     FIELD(conditions, trigger.conditions), .configurable = true},
    {OPTIONS_COLLECT, 0, "trigger-before", "T", "how much to save from before it (1m)",
     FIELD(duration, trigger.before_ns), "0", "24h", .configurable = true},
    {OPTIONS_COLLECT, 0, "trigger-after", "T", "and from after it (30s)",
     FIELD(duration, trigger.after_ns), "0", "24h", .configurable = true},
    {OPTIONS_COLLECT, 0, "trigger-cooldown", "T", "least time between a trigger's files (5m)",
     FIELD(duration, trigger.cooldown_ns), "1s", "87600h", .configurable = true},
    {OPTIONS_COLLECT, 0, "trigger-dir", "DIR", "their folder (beside the recording, or here)",
     FIELD(text, trigger.folder), .configurable = true},
    {OPTIONS_COLLECT, 0, "trigger-max-size", "SIZE", "delete the oldest of them past this (1G)",
     FIELD(size, trigger.max_bytes), "1K", "1024T", .configurable = true},

    {OPTIONS_REPLAY, 0, "replay", "FILE", "show a recording or a folder; - is standard input",
     FIELD(text, replay)},
    {OPTIONS_REPLAY, 0, "follow", NULL, "go on showing it as it is written",
     FIELD(flag, follow)},

    {OPTIONS_SCREEN, 0, "profile", "NAME", "a set of events and charts; see drilltop profiles",
     FIELD(list, profiles), .configurable = true},
    {OPTIONS_SCREEN, 0, "history", "SIZE", "memory for live history (64M)",
     FIELD(size, history_bytes), "256K", "1024G", .configurable = true},
    {OPTIONS_SCREEN, 0, "theme", "NAME", "a built-in theme or a file",
     FIELD(theme, theme), .configurable = true},
    {OPTIONS_SCREEN, 0, "charts", "GLOB[,...]", "the metrics to chart at first",
     FIELD(list, charts), .configurable = true},

    {OPTIONS_STAT, 'e', "event", "SPEC", "count this event, not the usual ones; repeatable",
     FIELD(list, counted)},

    {OPTIONS_COUNTERS, 0, "metric", "GLOB", "only these metrics, with each value; repeatable",
     FIELD(list, metrics)},

    {OPTIONS_SPIKES, 0, "metric", "GLOB", "search these metrics, not the usual; repeatable",
     FIELD(list, metrics)},
    {OPTIONS_SPIKES, 0, "sort", "KEY", "size or time",
     FIELD(text, sort)},

    {OPTIONS_DIFF, 0, "base-from", "T", "start of the baseline (the stretch before)",
     FIELD(text, base_from)},
    {OPTIONS_DIFF, 0, "base-to", "T", "end of the baseline",
     FIELD(text, base_to)},
    {OPTIONS_DIFF, 0, "format", "FORMAT", "text, json, csv, or svg for a flame graph",
     FIELD(text, format)},

    {OPTIONS_REPORT, 0, "by", "GROUP|LABEL",
     "function, line, module, process, thread, cpu, cgroup, data, page or cacheline",
     FIELD(text, by)},
    {OPTIONS_MEMORY, 0, "show", "VIEW",
     "objects, pages, lines, latency, strides, working-set or heat-map", FIELD(text, show)},

    {OPTIONS_DIFF, 0, "by", "GROUP|LABEL",
     "function, line, module, process, thread, cpu or cgroup",
     FIELD(text, by)},

    {OPTIONS_PROCESSES, 0, "by", "GROUP", "process or cgroup",
     FIELD(text, by)},
    {OPTIONS_PROCESSES, 0, "sort", "KEY", "cpu, rss, growth, faults, io, threads, pid, user or name",
     FIELD(text, sort)},

    {OPTIONS_CALLGRAPH, 0, "top-down", NULL, "from roots to leaves (the default)",
     FIELD(flag, top_down)},
    {OPTIONS_CALLGRAPH, 0, "bottom-up", NULL, "from leaves to their callers",
     FIELD(flag, bottom_up)},
    {OPTIONS_CALLGRAPH, 0, "callers", "FUNCTION", "who calls FUNCTION",
     FIELD(text, callers)},
    {OPTIONS_CALLGRAPH, 0, "callees", "FUNCTION", "what FUNCTION calls",
     FIELD(text, callees)},
    {OPTIONS_CALLGRAPH, 0, "critical-path", NULL, "only the tree's heaviest path",
     FIELD(flag, critical_path)},
    {OPTIONS_CALLGRAPH, 0, "by-process", NULL, "start the top-down tree with processes",
     FIELD(flag, by_process)},
    {OPTIONS_CALLGRAPH, 0, "depth", "N", "at most N levels; 0 is all",
     FIELD(number, depth), "0", MAX_ID},
    {OPTIONS_CALLGRAPH, 0, "min-percent", "P", "leave out lighter nodes (0.5 in text, else 0)",
     FIELD(percent, min_percent)},

    {OPTIONS_ANNOTATE, 0, "format", "FORMAT", "text, json, csv, or dot for Graphviz",
     FIELD(text, format)},
    {OPTIONS_ANNOTATE, 0, "show", "PART", "only lines, mixed, instructions, blocks or loops",
     FIELD(text, show)},
    {OPTIONS_ANNOTATE | OPTIONS_SCREEN, 0, "source-dir", "DIR",
     "look for source files here first; repeatable", FIELD(folders, source_dirs),
     .configurable = true},

    {OPTIONS_EXPORT, 0, "format", "FORMAT", "folded, pprof, perf-script, svg, openmetrics or textfile",
     FIELD(text, format)},
    {OPTIONS_EXPORT, 0, "metric", "GLOB", "only these metrics; repeatable",
     FIELD(list, metrics)},
    {OPTIONS_EXPORT, 0, "label", "KEY=VALUE", "label every series or sample so; repeatable",
     FIELD(texts, labels)},
    {OPTIONS_EXPORT, 0, "every", "T", "a file for each T of the clock, in the folder -o names",
     FIELD(duration, every_ns), "1s", "24h"},
    {OPTIONS_EXPORT, 0, "resume", NULL, "only the whole intervals since the last --resume",
     FIELD(flag, resume)},

    {OPTIONS_MAKE, 'o', "output", "FILE", "the recording to make; - is standard output",
     FIELD(text, output)},
    {OPTIONS_MAKE, 0, "force", NULL, "replace it if it exists",
     FIELD(flag, force)},

    {OPTIONS_CUT, 'p', "pid", "PID[,...]", "only these processes",
     FIELD(pids, pids), "1", MAX_ID},

    {OPTIONS_RANGE, 0, "from", "T", "start of the window: 12.5, 2m, -30s, 14:03:10",
     FIELD(text, from)},
    {OPTIONS_RANGE, 0, "to", "T", "end of the window; both take ISO 8601 too",
     FIELD(text, to)},

    {OPTIONS_SAMPLES, 'e', "event", "NAME", "the profile to read (cpu); report takes several, or all",
     FIELD(joined, event)},
    {OPTIONS_SAMPLES | OPTIONS_PROCESSES, 'p', "pid", "PID", "only this process",
     FIELD(number, pid), "0", MAX_ID, .once = true},
    {OPTIONS_SAMPLES, 0, "tid", "TID", "only this thread",
     FIELD(number, tid), "0", MAX_ID, .once = true},
    {OPTIONS_SAMPLES | OPTIONS_PROCESSES | OPTIONS_CUT, 0, "comm", "GLOB",
     "only processes or threads of this name", FIELD(text, comm), .once = true},
    {OPTIONS_SAMPLES, 0, "cpu", "N", "only this CPU",
     FIELD(number, cpu), "0", MAX_ID, .once = true},
    {OPTIONS_SAMPLES | OPTIONS_PROCESSES | OPTIONS_CUT, 0, "cgroup", "PATH", "only this cgroup",
     FIELD(text, cgroup), .once = true},
    {OPTIONS_SAMPLES, 0, "module", "NAME", "only samples taken in this binary or library",
     FIELD(text, module), .once = true},
    {OPTIONS_SAMPLES, 0, "function", "NAME", "only stacks that hold this function",
     FIELD(text, function), .once = true},
    {OPTIONS_SAMPLES, 0, "address", "HEX[-HEX]", "only stacks that hold this address of code",
     FIELD(addresses, addresses), .once = true},
    {OPTIONS_SAMPLES | OPTIONS_CUT, 0, "where", "LABEL=GLOB",
     "only samples with such a label; repeatable", FIELD(label_tests, where)},
    {OPTIONS_SAMPLES, 0, "object", "NAME", "only samples that touched this data",
     FIELD(text, object), .once = true},
    {OPTIONS_SAMPLES, 0, "data", "HEX[-HEX]", "only samples that touched this address",
     FIELD(addresses, data_addresses), .once = true},

    {OPTIONS_SYMBOLS, 0, "debug-dir", "DIR", "look for debug files here too; repeatable",
     FIELD(folders, debug_dirs), .configurable = true},
    {OPTIONS_SYMBOLS, 0, "debuginfod", NULL, "ask the servers in $DEBUGINFOD_URLS for names",
     FIELD(flag, debuginfod), .configurable = true},

    {OPTIONS_TABLE, 0, "format", "FORMAT", "text, json or csv",
     FIELD(text, format)},
    {OPTIONS_PROCESSES | OPTIONS_COUNTERS | OPTIONS_REPORT | OPTIONS_CODE | OPTIONS_CALLGRAPH |
     OPTIONS_SPIKES | OPTIONS_DIFF | OPTIONS_HEAP | OPTIONS_MEMORY, 0, "limit", "N",
     "at most N rows; 0 is all", FIELD(number, limit), "0", MAX_ID},
    {OPTIONS_OUTPUT, 'o', "output", "FILE", "write to FILE, not to standard output",
     FIELD(text, output)},
    {OPTIONS_OUTPUT, 0, "force", NULL, "let -o replace a recording",
     FIELD(flag, force)},

    {OPTIONS_GENERAL, 0, "ascii", NULL, "keep the screen and text to ASCII",
     FIELD(flag, ascii), .configurable = true},
    {OPTIONS_GENERAL, 0, "config", "FILE", "read defaults from FILE",
     FIELD(text, config)},
    {OPTIONS_GENERAL, 0, "log", "FILE", "write diagnostics for a bug report to FILE",
     FIELD(text, log)},
    {OPTIONS_GENERAL, 'h', "help", NULL, "print this help",
     FIELD(flag, help)},
    {OPTIONS_GENERAL, 'V', "version", NULL, "print the version",
     FIELD(flag, version)},
};
/* clang-format on */

G_STATIC_ASSERT(G_N_ELEMENTS(table) <= OPTIONS_MAX_ROWS);
G_STATIC_ASSERT(PROFILER_MAX_STACK_BYTES == 63 * 1024);

const Option *option_at(uint32_t index)
{
    return index < G_N_ELEMENTS(table) ? &table[index] : NULL;
}

Options options_defaults(void)
{
    return (Options){
        .max_size_bytes = UINT64_C(1) << 30,
        .max_age_ns = NS_PER_S * 7 * 24 * 3600,
        .interval_ns = 250 * NS_PER_MS,
        .frequency_hz = PROFILER_DEFAULT_FREQUENCY_HZ,
        .stack_bytes = PROFILER_DEFAULT_STACK_BYTES,
        .history_bytes = memory_share(64 << 20, 8),
        .trigger.before_ns = 60 * NS_PER_S,
        .trigger.after_ns = 30 * NS_PER_S,
        .trigger.cooldown_ns = 300 * NS_PER_S,
        .trigger.max_bytes = 1 << 30,
        .pid = OPTION_UNSET,
        .tid = OPTION_UNSET,
        .cpu = OPTION_UNSET,
        .limit = OPTION_UNSET,
        .min_percent = -1,
    };
}

void options_clear(Options *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].type->free != NULL)
            g_clear_pointer(&G_STRUCT_MEMBER(void *, options, table[i].offset),
                            table[i].type->free);
    g_clear_pointer(&options->sets, g_array_unref);
    g_strfreev(options->set_events);
    g_strfreev(options->set_charts);
    g_strfreev(options->operands);
    g_strfreev(options->command);
}

bool options_set(Options *options, const Option *option, const char *text, GError **error)
{
    if (text[0] == '\0')
        return error_set(error, ERROR_USAGE, "the value is empty");
    return option->type->parse(option, text, (char *)options + option->offset, error);
}

bool options_given(const Options *options, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (options->given[i] && strcmp(table[i].name, name) == 0)
            return true;
    return false;
}

ArgumentPolicy options_argument_policy(const Options *options)
{
    if (options->no_command_lines &&
        (!options->command_lines || options_given(options, "no-command-lines")))
        return ARGUMENTS_NONE;
    return options->command_lines ? ARGUMENTS_ALL : ARGUMENTS_MASKED;
}

SymbolOptions options_symbols(const Options *options)
{
    return (SymbolOptions){(const char *const *)options->debug_dirs, options->debuginfod,
                           options->lines};
}
