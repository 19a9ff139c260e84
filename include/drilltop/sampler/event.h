/*
 * Turns a SPEC, an event as a user types it, into what perf_event_open takes.
 *
 * A name is looked up among perf's generic names, then in sysfs, then in libpfm4. A PMU is a set of
 * counters that sysfs describes. A hybrid CPU has one for each kind of core, so one SPEC can have
 * several encodings.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "drilltop/base/cpu_list.h"
#include "drilltop/base/units.h"
#include "drilltop/model/data.h"

#define EVENT_PMU_FOLDER "/sys/bus/event_source/devices"

/* An event on one PMU. The period or frequency is zero unless the SPEC gave one. */
typedef struct {
    struct perf_event_attr attr;
    char *cpus;             /* the PMU's CPUs, as "0-7,16"; NULL for all */
    bool most_precise;      /* :P, so precise_ip may be lowered until the event opens */
    uint64_t leader_config; /* the config of an event that has to lead its group, or 0 */
    AccessKind only;        /* keep only samples of this kind; ACCESS_OTHER keeps all */
} Encoding;

/*
 * The Encodings of a SPEC: one, or one for each PMU of a hybrid CPU. That an event encodes does not
 * mean that it opens. Fails with ERROR_USAGE. libpfm4 makes this unsafe for two threads at once.
 */
GArray *event_encode(const char *spec, const char *pmu_folder, GError **error);

/*
 * The same for sampling, with data addresses where the event has them. `mem-loads` and `mem-stores`
 * are PEBS or IBS, and fail with ERROR_FAILED where there is neither.
 */
GArray *event_encode_sampled(const char *spec, const char *pmu_folder, GError **error);

/* Splits "cycles, cpu/event=1,umask=2/" into its SPECs and adds those that `specs` lacks. */
void event_split(const char *list, GPtrArray *specs);

/* perf's generic name for the event, or else its numbers, for the caller to free. */
char *event_spell(const struct perf_event_attr *attr);

Unit event_unit(const struct perf_event_attr *attr);

/*
 * The cache that Linux means by `cache-misses` and `cache-references`: "L1D", "L2" or "LLC".
 * `cpuinfo` is the start of /proc/cpuinfo, or NULL to read that.
 */
const char *event_cache_level(const char *cpuinfo);
