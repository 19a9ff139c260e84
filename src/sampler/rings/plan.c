#include "plan.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "../kernel/bpf_filter.h"
#include "../kernel/cycles.h"
#include "../kernel/fallback.h"
#include "../kernel/wakeups.h"
#include "drilltop/base/error.h"
#include "drilltop/sampler/event.h"
#include "drilltop/sampler/profiles.h"
#include "drilltop/sampler/sysfs.h"

#define COMMON_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define GUESSED_RATE_HZ 1000

/*
 * In frequency mode the kernel lengthens a fault event's period to hold each CPU to these rates.
 * With a storm rate much lower than this, the period overshoots, and a short storm's weights come
 * out up to 40% too high.
 */
#define NORMAL_FAULTS_HZ 2000
#define STORM_FAULTS_HZ 150
/* Where frequency mode may not be used. They are primes, to stay out of step with loops. */
#define STORM_FAULT_PERIOD 997
#define STORM_MAJOR_FAULT_PERIOD 31
#define USUAL_SWITCHES_HZ 100

typedef struct {
    SamplingPlan *plan;
    const SamplerOptions *options;
    const PerfAccess *access;
    const char *online_cpus;
    uint32_t max_rate_hz;
    bool per_task;
} Planner;

static void stream_clear(void *element)
{
    PerfStream *stream = element;
    g_free(stream->cpus);
    if (stream->filter_fd > 0)
        close(stream->filter_fd);
}

static void set_common(struct perf_event_attr *attr, const PerfAccess *access)
{
    attr->size = sizeof *attr;
    attr->sample_type |= COMMON_FIELDS;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                        (access->lost_counts ? PERF_FORMAT_LOST : 0);
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
}

/*
 * The side band has its own rings, so that a flood of samples never loses a fork or a mapping. It
 * covers nohz_full CPUs too: it raises no interrupt, and a process that starts there may move.
 */
static void add_side_band(const Planner *planner)
{
    PerfStream stream = {.source = {access_dummy_event(), SOURCE_SIDE_BAND, 1}};
    struct perf_event_attr *attr = &stream.source.attr;
    set_common(attr, planner->access);
    attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = true;
    attr->ksymbol = planner->access->kernel_symbols;
    attr->cgroup = planner->access->cgroup_ids;
    g_array_append_val(planner->plan->streams, stream);
}

/* Events that belong to tasks stay, since they interrupt a CPU only while their task runs there. */
static void leave_out_nohz_full(const Planner *planner, PerfStream *stream)
{
    if (!planner->access->nohz_full || planner->per_task)
        return;
    GString *list = g_string_new(NULL);
    g_autoptr(GArray) cpus = sysfs_present_cpus();
    for (guint i = 0; i < cpus->len; i++) {
        const uint32_t cpu = g_array_index(cpus, uint32_t, i);
        if (cpu_list_has(stream->cpus, cpu) && !cpu_is_nohz_full(cpu))
            g_string_append_printf(list, "%s%u", list->len > 0 ? "," : "", cpu);
    }
    g_free(stream->cpus);
    stream->cpus = g_string_free(list, false);
}

static uint32_t first_online_cpu(const Planner *planner, const char *cpus)
{
    const char *list = planner->online_cpus;
    for (uint64_t first, last; cpu_list_next_range(&list, &first, &last);)
        for (uint32_t cpu = (uint32_t)first; cpu <= last; cpu++)
            if (cpu_list_has(cpus, cpu))
                return cpu;
    return ANY_CPU;
}

/*
 * Cycles get a fixed period. In frequency mode the kernel shortens the period while a CPU idles, so
 * the next burst floods the ring, and some kernels label a sample with the period that follows it.
 */
static void set_period(const Planner *planner, PerfStream *stream, uint32_t cpu)
{
    struct perf_event_attr *attr = &stream->source.attr;
    const Unit unit = event_unit(attr);
    if (attr->sample_period != 0 && !attr->freq) {
        stream->rate_hz = GUESSED_RATE_HZ;
        return;
    }
    const uint64_t wanted_hz = attr->freq ? attr->sample_freq : planner->options->frequency_hz;
    stream->rate_hz = (uint32_t)CLAMP(wanted_hz, 1, planner->max_rate_hz);
    if (stream->rate_hz < wanted_hz)
        notify(&planner->options->notifier, true,
               "Sampling at %u Hz, the kernel's limit; to raise it: "
               "sudo sysctl kernel.perf_event_max_sample_rate=%" G_GUINT64_FORMAT,
               stream->rate_hz, wanted_hz);

    stream->steady = stream->jittered = unit != UNIT_COUNT;
    attr->freq = !stream->steady;
    if (stream->steady) {
        attr->sample_period =
            (unit == UNIT_CYCLES ? cycles_top_hz(cpu) : NS_PER_S) / stream->rate_hz;
    } else {
        attr->sample_freq = stream->rate_hz;
        if (planner->access->nohz_full)
            notify(&planner->options->notifier, true,
                   "%s has no period, which restarts the tick on nohz_full CPUs; add /period=N/",
                   stream->name);
        /* Only here: with a fixed period, this field makes software events sample every time. */
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    }
}

/* Returns 0 or an errno. */
static int add_stream(const Planner *planner, const char *name, const Encoding *encoding)
{
    const uint32_t cpu = first_online_cpu(planner, encoding->cpus);
    if (cpu == ANY_CPU)
        return ENODEV;
    PerfStream stream = {.source = {encoding->attr, planner->plan->profiles->len, 1}, .name = name};
    stream.source.only = encoding->only;
    stream.leader_config = encoding->leader_config;
    struct perf_event_attr *attr = &stream.source.attr;
    set_common(attr, planner->access);
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                         PERF_SAMPLE_STACK_USER |
                         (planner->access->cgroup_ids ? PERF_SAMPLE_CGROUP : 0);
    attr->sample_regs_user = planner->options->register_mask;
    attr->sample_stack_user = planner->options->stack_bytes & ~UINT32_C(7);
    if (planner->access->permission == PERMIT_OWN_USER_MODE) {
        if (attr->exclude_user)
            return EACCES;
        attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
    }
    set_period(planner, &stream, cpu);
    if (attr->sample_period == 0)
        return ENODEV;
    const bool system = !planner->per_task;
    /* The times tell what a shared counter missed. An inherited event cannot report them. */
    if (system && event_takes_counter(attr))
        attr->sample_type |= PERF_SAMPLE_READ;
    const int failure = find_working_event(attr, encoding->leader_config, encoding->most_precise,
                                           system ? TARGET_CPU : TARGET_THREAD(0), cpu);
    if (failure != 0)
        return failure;
    stream.cpus = g_strdup(encoding->cpus);
    /* A cgroup's events run only while it does. */
    if (planner->options->cgroup == NULL)
        leave_out_nohz_full(planner, &stream);
    g_array_append_val(planner->plan->streams, stream);
    return 0;
}

/* Adds the profile if any of its encodings opens. Returns 0 or an errno. */
static int add_profile(const Planner *planner, const char *name, const char *source,
                       const GArray *encodings)
{
    SamplingPlan *plan = planner->plan;
    const guint first = plan->streams->len;
    name = g_string_chunk_insert(plan->names, name);
    int failure = 0;
    g_autoptr(GString) left_out = g_string_new(NULL);
    for (guint i = 0; i < encodings->len; i++) {
        const Encoding *encoding = &g_array_index(encodings, Encoding, i);
        const int result = add_stream(planner, name, encoding);
        failure = result != 0 ? result : failure;
        if (result != 0 && encoding->cpus != NULL && *encoding->cpus != '\0')
            g_string_append_printf(left_out, "%s%s", left_out->len > 0 ? "," : "", encoding->cpus);
    }
    if (plan->streams->len == first)
        return failure;
    if (left_out->len > 0)
        notify(&planner->options->notifier, true, "CPUs %s cannot sample %s", left_out->str,
               source);

    const PerfStream *stream = &g_array_index(plan->streams, PerfStream, first);
    Profile profile = {
        .name = name,
        .source = g_string_chunk_insert(plan->names, source),
        .unit = event_unit(&stream->source.attr),
        .frequency_hz = stream->steady || stream->source.attr.freq ? stream->rate_hz : 0,
    };
    profile_describe_event(&profile, &stream->source.attr);
    g_array_append_val(plan->profiles, profile);
    return 0;
}

static int add_cpu_profile_from(const Planner *planner, const char *source)
{
    g_autoptr(GArray) encodings = event_encode(source, EVENT_PMU_FOLDER, NULL);
    /* However many other events there are, it never has to share its counter. */
    for (guint i = 0; i < encodings->len; i++) {
        struct perf_event_attr *attr = &g_array_index(encodings, Encoding, i).attr;
        attr->pinned = event_takes_counter(attr);
    }
    return add_profile(planner, CPU_PROFILE, source, encodings);
}

static bool add_cpu_profile(const Planner *planner, GError **error)
{
    if (add_cpu_profile_from(planner, "cycles") == 0)
        return true;
    const int failure = add_cpu_profile_from(planner, "cpu-clock");
    if (failure != 0)
        return error_set_errno(error, failure, "cannot sample with the timer");
    notify(&planner->options->notifier, false,
           "No PMU here: sampling with the timer, not cycles; see drilltop doctor");
    return true;
}

static bool add_spec(const Planner *planner, const char *spec, GError **error)
{
    g_autoptr(GArray) encodings = event_encode_sampled(spec, EVENT_PMU_FOLDER, error);
    if (encodings == NULL || planner->access->permission == PERMIT_NOTHING)
        return encodings != NULL;
    const int failure = add_profile(planner, spec, spec, encodings);
    switch (failure) {
    case 0:
        return true;
    case EACCES:
    case EPERM:
        notify(&planner->options->notifier, true,
               "%s is not sampled; to enable: sudo sysctl kernel.perf_event_paranoid=-1", spec);
        return true;
    case ENOENT:
    case ENXIO:
    case ENODEV:
        return error_set(error, ERROR_FAILED,
                         "event '%s' is not supported by this CPU, or a virtual machine hides its "
                         "PMU; software events such as page-faults work everywhere",
                         spec);
    default:
        return error_set(error, ERROR_FAILED,
                         "event '%s' cannot be sampled (%s): it may be one that only counts, or "
                         "not take these modifiers",
                         spec, g_strerror(failure));
    }
}

/* People pass these to -e as they do to report's --event, and they are on anyway. */
static bool is_built_in(const char *spec)
{
    return g_strv_contains((const char *const[]){"faults", "blocked", "queued", NULL}, spec);
}

static Encoding software_event(uint64_t config)
{
    return (Encoding){.attr = {.type = PERF_TYPE_SOFTWARE, .config = config, .sample_period = 1}};
}

static PerfStream *last_stream(const Planner *planner)
{
    return &g_array_index(planner->plan->streams, PerfStream, planner->plan->streams->len - 1);
}

static bool add_fault_streams(const Planner *planner, bool major)
{
    Encoding encoding =
        software_event(major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN);
    /* One event in frequency mode, on any CPU, restarts the tick on all nohz_full CPUs. */
    encoding.attr.freq = !planner->access->nohz_full;
    if (encoding.attr.freq)
        encoding.attr.sample_freq = MIN(NORMAL_FAULTS_HZ, planner->max_rate_hz);
    if (add_stream(planner, "faults", &encoding) != 0)
        return false;
    PerfStream *normal = last_stream(planner);
    normal->rate_hz = MIN(STORM_FAULTS_HZ, normal->rate_hz);
    normal->mode = STREAM_FAULTS;
    /* Switching between the two streams interrupts each CPU that has the events. */
    leave_out_nohz_full(planner, normal);
    normal->ring_bytes = major ? PLAN_STACKS_RING_BYTES / 2 : PLAN_STACKS_RING_BYTES;
    normal->source.attr.sample_type |= PERF_SAMPLE_ADDR;
    normal->source.adaptive = true;
    PerfStream storm = *normal;
    storm.mode = STREAM_FAULT_STORM;
    if (encoding.attr.freq) {
        storm.source.attr.sample_freq = storm.rate_hz;
    } else {
        storm.source.attr.sample_period = major ? STORM_MAJOR_FAULT_PERIOD : STORM_FAULT_PERIOD;
        storm.rate_hz = GUESSED_RATE_HZ;
        storm.mode = STREAM_FAULT_STORM_FIXED;
        storm.cpus = g_strdup(normal->cpus);
    }
    g_array_append_val(planner->plan->streams, storm);
    return true;
}

static void add_faults_profile(const Planner *planner)
{
    if (!add_fault_streams(planner, false)) {
        notify(&planner->options->notifier, true,
               "No faults profile: the kernel refuses the event");
        return;
    }
    add_fault_streams(planner, true);
    const Profile profile = profile_of_faults();
    g_array_append_val(planner->plan->profiles, profile);
}

/* Kept apart from the side band, since they come in storms and may be left out. */
static void add_data_mappings(const Planner *planner)
{
    PerfStream stream = {.source = {access_dummy_event(), SOURCE_DATA_MAPPINGS, 1},
                         .ring_bytes = PLAN_RECORDS_RING_BYTES};
    set_common(&stream.source.attr, planner->access);
    stream.source.attr.mmap_data = true;
    leave_out_nohz_full(planner, &stream);
    g_array_append_val(planner->plan->streams, stream);
}

static void add_trace_streams(const Planner *planner)
{
    WakeupEvent wakeups;
    /* Tracing has to cover every CPU, and interrupts each when it begins and ends. */
    if (planner->per_task || planner->access->nohz_full || !wakeups_find(&wakeups))
        return;
    PerfStream switches = {
        .source = {.profile = SOURCE_SWITCHES, .thinning = 1, .woken_offset = wakeups.tid_offset},
        .mode = STREAM_TRACE,
        .ring_bytes = PLAN_RECORDS_RING_BYTES,
    };
    struct perf_event_attr *attr = &switches.source.attr;
    set_common(attr, planner->access);
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = wakeups.id;
    attr->sample_period = 1;
    attr->sample_type |= PERF_SAMPLE_RAW;
    attr->context_switch = true;
    const Encoding encoding = software_event(PERF_COUNT_SW_CONTEXT_SWITCHES);
    if (add_stream(planner, "blocked", &encoding) != 0)
        return;
    PerfStream *stacks = last_stream(planner);
    stacks->source.profile = SOURCE_SWITCH_STACKS;
    stacks->rate_hz = USUAL_SWITCHES_HZ;
    stacks->mode = STREAM_TRACE;
    stacks->ring_bytes = PLAN_STACKS_RING_BYTES;
    stacks->filter_fd = MAX(bpf_filter_load(), 0);
    /*
     * Before the stacks, since it is the event that is checked to see if a CPU went offline. A
     * cgroup's event would not do: its time stands still while the cgroup sleeps.
     */
    g_array_insert_val(planner->plan->streams, planner->plan->streams->len - 1, switches);
}

static bool is_planned(const SamplingPlan *plan, const char *name)
{
    for (guint i = 0; i < plan->profiles->len; i++)
        if (g_ascii_strcasecmp(g_array_index(plan->profiles, Profile, i).name, name) == 0)
            return true;
    return false;
}

/*
 * Adds the profiles that explain the PMU's charts. Their periods are fixed multiples of the `cpu`
 * profile's, so the hardware bounds their rates: about a quarter of its rate in usual code, and a
 * few times it at worst. Each is sampled only if that causes no multiplexing.
 */
static void add_pmu_profiles(const Planner *planner)
{
    static const double periods[CPU_COUNTS_MAX_EVENTS] = {1, 4, 0.02, 0.02};
    SamplingPlan *plan = planner->plan;
    CpuCounts *counts = planner->options->counts;
    const PerfStream cpu = g_array_index(plan->streams, PerfStream, 1);
    if (event_unit(&cpu.source.attr) != UNIT_CYCLES)
        return;
    /* Events that cover the whole machine can share their counters with the charts. */
    const bool shared = !planner->per_task && planner->options->cgroup == NULL;
    const size_t room = shared ? CPU_COUNTS_MAX_EVENTS : cpu_counts_make_room(counts);
    for (size_t i = 1; i < CPU_COUNTS_MAX_EVENTS && !planner->per_task; i++) {
        const char *name = cpu_counts_charted[i];
        if (is_planned(plan, name) || cpu_counts_support(counts, i) != EVENT_COUNTS)
            continue;
        if (i >= room) {
            notify(&planner->options->notifier, false,
                   "%s is not sampled: no counter is free; to take turns on them: -e %s", name,
                   name);
            continue;
        }
        g_autoptr(GArray) encodings = event_encode(name, EVENT_PMU_FOLDER, NULL);
        for (guint j = 0; j < encodings->len; j++)
            g_array_index(encodings, Encoding, j).attr.sample_period =
                (uint64_t)((double)cpu.source.attr.sample_period * periods[i]) | 1;
        const guint first = plan->streams->len;
        add_profile(planner, name, name, encodings);
        for (guint j = first; j < plan->streams->len; j++) {
            PerfStream *stream = &g_array_index(plan->streams, PerfStream, j);
            stream->rate_hz = MAX(cpu.rate_hz / 2, 1);
            stream->jittered = true;
        }
    }
}

static void add_optional_specs(const Planner *planner)
{
    const Notifier *notifier = &planner->options->notifier;
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (const char *const *spec = planner->options->optional_events; spec && *spec; spec++) {
        if (is_planned(planner->plan, *spec) || is_built_in(*spec) || strcmp(*spec, "cpu") == 0)
            continue;
        if (planner->plan->profiles->len > SAMPLER_MAX_EVENTS) {
            notify(notifier, true, "--profile is cut short at %d events", SAMPLER_MAX_EVENTS);
            break;
        }
        g_autoptr(GError) error = NULL;
        if (add_spec(planner, *spec, &error))
            continue;
        /* Only the CPUs that have mem-loads and mem-stores know their names. */
        if (error->code == ERROR_USAGE && !g_str_has_prefix(*spec, "mem-"))
            notify(notifier, true, "--profile goes without an event: %s", error->message);
        else
            g_string_append_printf(lacking, "%s%s", lacking->len > 0 ? ", " : "", *spec);
    }
    if (lacking->len > 0)
        notify(notifier, true, "--profile goes without what this machine cannot sample: %s",
               lacking->str);
}

bool plan_make(SamplingPlan *plan, const SamplerOptions *options, const PerfAccess *access,
               GError **error)
{
    plan->profiles = g_array_new(false, false, sizeof(Profile));
    plan->streams = g_array_new(false, false, sizeof(PerfStream));
    g_array_set_clear_func(plan->streams, stream_clear);
    plan->names = g_string_chunk_new(256);

    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *list = options->events; list != NULL && *list != NULL; list++) {
        event_split(*list, specs);
        if (specs->len > SAMPLER_MAX_EVENTS)
            return error_set(error, ERROR_USAGE, "at most %d events can be sampled at once",
                             SAMPLER_MAX_EVENTS);
    }

    g_autofree char *online = sysfs_text("/sys/devices/system/cpu/online");
    const int64_t max_rate_hz =
        sysfs_number(INT32_MAX, "/proc/sys/kernel/perf_event_max_sample_rate");
    const Planner planner = {plan,
                             options,
                             access,
                             online != NULL ? online : "0",
                             (uint32_t)MAX(max_rate_hz, 1),
                             access_is_per_task(access, options)};
    if (access->permission != PERMIT_NOTHING) {
        add_side_band(&planner);
        if (!add_cpu_profile(&planner, error))
            return false;
    }
    for (guint i = 0; i < specs->len; i++)
        if (!is_built_in(specs->pdata[i]) && !add_spec(&planner, specs->pdata[i], error))
            return false;
    if (options->counts != NULL && access->permission == PERMIT_SYSTEM)
        add_pmu_profiles(&planner);
    add_optional_specs(&planner);
    if (access->permission != PERMIT_NOTHING) {
        add_faults_profile(&planner);
        add_data_mappings(&planner);
        add_trace_streams(&planner);
    }
    return true;
}

void plan_clear(SamplingPlan *plan)
{
    g_clear_pointer(&plan->profiles, g_array_unref);
    g_clear_pointer(&plan->streams, g_array_unref);
    g_clear_pointer(&plan->names, g_string_chunk_free);
}
