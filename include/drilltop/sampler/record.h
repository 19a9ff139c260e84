/*
 * Decodes perf's records, from a ring or a file, knowing only the event's perf_event_attr. Nothing
 * in a record is trusted. Pointers in the result point into the record's bytes.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_MAX_BYTES UINT16_MAX

typedef struct {
    uint64_t ip;
    uint64_t address;
    uint64_t period;     /* the attr's fixed period where the record holds none; else 1 */
    uint64_t enabled_ns; /* with PERF_SAMPLE_READ and both times, for an event outside a group */
    uint64_t running_ns;
    const uint64_t *readings; /* PERF_SAMPLE_READ of a group: a value, then its id and so on */
    size_t reading_count;
    size_t reading_words; /* from one reading to the next */
    const uint64_t *callchain;
    size_t callchain_length;
    uint64_t register_abi;
    const uint64_t *registers; /* one for each bit of sample_regs_user, or NULL */
    const uint8_t *stack;
    size_t stack_bytes; /* the valid part */
    uint64_t latency;   /* PERF_SAMPLE_WEIGHT, or the first field of its struct form */
    uint64_t data_source;
    uint64_t cgroup_id;
    const uint8_t *raw; /* a tracepoint's fields */
    size_t raw_bytes;
} SampleRecord;

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
typedef struct {
    uint64_t start;
    uint64_t size_bytes;
    uint64_t file_offset;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation;
    const uint8_t *build_id;
    size_t build_id_bytes;
    const char *path;
} MapRecord;

/* What the record does not hold is zero, but for pid, tid and cpu, which have all bits set. */
typedef struct {
    uint32_t type; /* PERF_RECORD_ */
    uint16_t misc;
    int32_t pid; /* of the task that the record is about */
    int32_t tid;
    uint32_t cpu;
    uint64_t time_ns;
    uint64_t id;
    union {
        SampleRecord sample;
        MapRecord map;
        const char *comm;
        struct {
            int32_t pid;
            int32_t tid;
        } parent;      /* PERF_RECORD_FORK and PERF_RECORD_EXIT */
        uint64_t lost; /* PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES */
        struct {
            uint64_t id;
            const char *path;
        } cgroup;
        struct {
            uint64_t start;
            uint32_t size_bytes;
            bool removed;
            const char *name;
        } kernel_symbol;
    };
} Record;

/*
 * `bytes` is aligned to eight and starts with the header. False if the record is malformed or
 * longer than `size_bytes`. Of other types than those above, only the common fields are filled.
 */
bool record_decode(const struct perf_event_attr *attr, const void *bytes, size_t size_bytes,
                   Record *record);

/*
 * Copies a record without the unused part of its stack dump, and returns the copy's size, which is
 * at most the original's. The copy decodes to the same values.
 */
size_t record_compact(const void *bytes, const Record *decoded, void *copy);
