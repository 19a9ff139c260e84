#include "matcher.h"

#include <string.h>

#include "drilltop/base/idmap.h"
#include "drilltop/base/text.h"

static bool same_or_any(const char *wanted, const char *name)
{
    return wanted == NULL || strcmp(wanted, name) == 0;
}

/* A name is its own pattern even where it holds brackets or backslashes. */
static bool fits_glob(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || text_matches_glob(name, pattern);
}

/* /proc rounds a start down to a tick, and a FORK record comes a little after it. */
static bool same_start(uint64_t wanted_ns, uint64_t start_ns)
{
    return wanted_ns == 0 || MAX(wanted_ns, start_ns) - MIN(wanted_ns, start_ns) < 50 * NS_PER_MS;
}

bool matcher_task_fits(const Filter *filter, const Task *task)
{
    return (filter->pid == FILTER_ANY || filter->pid == task->pid) &&
           (filter->tid == FILTER_ANY || filter->tid == task->tid) &&
           same_start(filter->process_start_ns, task->start_ns) &&
           same_or_any(filter->process, task->process_name) &&
           (filter->comm == NULL || fits_glob(filter->comm, task->process_name) ||
            fits_glob(filter->comm, task->thread_name)) &&
           same_or_any(filter->cgroup, task->cgroup);
}

static uint8_t *judge_tasks(const Filter *filter, const Dictionary *dictionary)
{
    const uint32_t count = dictionary_task_count(dictionary);
    uint8_t *verdicts = g_new(uint8_t, count);
    bool all = true;
    for (uint32_t id = 0; id < count; id++) {
        verdicts[id] = matcher_task_fits(filter, dictionary_task(dictionary, id));
        all = all && verdicts[id];
    }
    if (all)
        g_clear_pointer(&verdicts, g_free);
    return verdicts;
}

bool matcher_fits_sums(const Filter *filter)
{
    return filter->tid == FILTER_ANY && filter->cpu == FILTER_ANY && filter->line == NULL &&
           filter->code_end == 0 && !data_filter_is_set(&filter->data);
}

bool matcher_fits_outline(const Filter *filter, const Dictionary *outline)
{
    g_auto(IdMap) verdicts = {0};
    for (uint32_t id = 0; filter->comm != NULL && id < dictionary_task_count(outline); id++) {
        const Task *task = dictionary_task(outline, id);
        const uint64_t life = task->start_ns ^ (uint64_t)g_str_hash(task->process_name) << 32 ^
                              g_str_hash(task->cgroup);
        const uint32_t verdict = 1U + matcher_task_fits(filter, task);
        if (idmap_intern(&verdicts, life, (uint32_t)task->pid, verdict) != verdict)
            return false;
    }
    return true;
}

static bool wants_frame(const Filter *filter)
{
    return filter->function != NULL || filter->line != NULL || filter->code_end != 0;
}

static bool wants_stacks(const Filter *filter)
{
    return wants_frame(filter) || filter->module != NULL || filter->part == PART_NETWORK;
}

bool matcher_ignores_stacks(const Filter *filter)
{
    return !wants_stacks(filter) && !data_filter_is_set(&filter->data);
}

static bool is_in_module(const char *wanted, const Frame *frame)
{
    return wanted == NULL ||
           module_answers_to(frame_module_name(frame), frame->module->path, wanted);
}

/* A row picks one function, with its module. A name that was typed picks all that have it. */
static bool is_function(const Filter *filter, const char *name)
{
    if (filter->function == NULL || filter->function_module != NULL)
        return same_or_any(filter->function, name);
    return function_answers_to(name, filter->function);
}

static bool frame_shows_function(const Filter *filter, const Frame *frame, GString *scratch)
{
    if (!is_in_module(filter->function_module, frame) ||
        (filter->code_end != 0 &&
         (frame->address < filter->code_start || frame->address >= filter->code_end)))
        return false;
    for (uint32_t level = 0; level < frame_level_count(frame); level++) {
        if (is_function(filter, frame_function_name(frame, level, scratch)) &&
            (filter->line == NULL ||
             strcmp(filter->line, frame_line_name(frame, level, scratch)) == 0))
            return true;
    }
    return false;
}

static bool is_network_code(const Frame *frame, GString *scratch)
{
    static const char *const prefixes[] = {
        "net_",  "netif_",    "__netif_", "napi_", "__napi_", "__dev_queue_xmit",
        "tcp_",  "udp_",      "udpv6_",   "ip_",   "ip6_",    "ipv6_",
        "inet_", "inet6_",    "packet_",  "nf_",   "sctp_",   "xdp_",
        "tun_",  "vhost_net",
    };
    if (frame->module->kind != MODULE_KERNEL)
        return false;
    const char *name = frame_function_name(frame, 0, scratch);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

static uint8_t *judge_stacks(const Filter *filter, const Dictionary *dictionary)
{
    enum {
        HAS_FUNCTION = 1,
        IN_MODULE = 2,
        IN_PART = 4
    };
    const uint32_t frame_count = dictionary_frame_count(dictionary);
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autofree uint8_t *frames = g_new0(uint8_t, frame_count);
    for (uint32_t id = 0; id < frame_count; id++) {
        const Frame *frame = dictionary_frame(dictionary, id);
        if (!wants_frame(filter) || frame_shows_function(filter, frame, scratch))
            frames[id] |= HAS_FUNCTION;
        if (is_in_module(filter->module, frame))
            frames[id] |= IN_MODULE;
        if (filter->part != PART_NETWORK || is_network_code(frame, scratch))
            frames[id] |= IN_PART;
    }

    /* The function may be anywhere in a stack, so it passes down; the module is the leaf's. */
    const uint32_t count = dictionary_stack_count(dictionary);
    const StackNode *nodes = dictionary_stacks(dictionary);
    uint8_t *verdicts = g_new0(uint8_t, count);
    for (uint32_t id = STACK_ROOT + 1; id < count; id++)
        verdicts[id] =
            frames[nodes[id].frame] | (verdicts[nodes[id].parent] & (HAS_FUNCTION | IN_PART));
    for (uint32_t id = 0; id < count; id++)
        verdicts[id] = verdicts[id] == (HAS_FUNCTION | IN_MODULE | IN_PART);
    return verdicts;
}

static void choose_flags(Matcher *matcher)
{
    static const uint32_t dividing[] = {
        [PART_MAJOR] = SAMPLE_MAJOR,
        [PART_MINOR] = SAMPLE_MAJOR,
        [PART_DISK] = SAMPLE_DISK_WAIT,
        [PART_SLEEP] = SAMPLE_DISK_WAIT,
        [PART_NETWORK] = 0,
    };
    const Filter *filter = matcher->filter;
    const ProfilePart part = filter->part;
    const bool picked = filter->pid != FILTER_ANY || filter->tid != FILTER_ANY ||
                        filter->process != NULL || filter->comm != NULL;
    const uint32_t idling = part == PART_ALL ? 0 : SAMPLE_SPARE | (picked ? 0 : SAMPLE_IDLE);
    matcher->wanted_flags =
        filter->with_flags | (part == PART_MAJOR || part == PART_DISK ? dividing[part] : 0);
    matcher->judged_flags = filter->with_flags | filter->without_flags | dividing[part] | idling;
}

void matcher_begin(Matcher *matcher, const Dictionary *dictionary)
{
    matcher_clear(matcher);
    const Filter *filter = matcher->filter;
    matcher->dictionary = dictionary;
    choose_flags(matcher);
    matcher->tasks = judge_tasks(filter, dictionary);
    if (wants_stacks(filter))
        matcher->stacks = judge_stacks(filter, dictionary);
    if (data_filter_is_set(&filter->data))
        matcher->scratch = g_string_new(NULL);
}

void matcher_clear(Matcher *matcher)
{
    g_clear_pointer(&matcher->tasks, g_free);
    g_clear_pointer(&matcher->stacks, g_free);
    if (matcher->scratch != NULL)
        g_string_free(g_steal_pointer(&matcher->scratch), true);
}
