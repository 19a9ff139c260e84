/*
 * Hands perf's records to the collectors that have subscribed to them, so that no collector passes
 * records on to another. The records come in time order, from the kernel's rings or from a file
 * that is being imported. One thread at a time uses a dispatch, and makes all of its callbacks.
 */
#pragma once

#include "drilltop/sampler/batch.h"

#define DISPATCH_MAX_SUBSCRIBERS 8

typedef enum {
    RECORDS_SAMPLES = 1 << 0,       /* of the events that are being profiled */
    RECORDS_SIDE_BAND = 1 << 1,     /* forks, execs, renames, exits and mappings of code */
    RECORDS_DATA_MAPPINGS = 1 << 2, /* this and the next two are as their SOURCE_ values describe */
    RECORDS_SWITCHES = 1 << 3,
    RECORDS_SWITCH_STACKS = 1 << 4,
} RecordKind;

typedef struct {
    uint32_t kinds; /* the RecordKind bits that it wants */
    /*
     * May be NULL. Called before any subscriber gets a record of any kind, so that a collector with
     * other input can handle that input while tasks and mappings are still as they were.
     */
    void (*before_record)(uint64_t time_ns, void *user);
    void (*on_record)(const RecordSource *source, const Record *record, void *user);
    /* Records of a kind that it wants were lost. */
    void (*on_gap)(const RecordSource *source, const Gap *gap, void *user);
    /* All records from before `time_ns` have been handed out. */
    void (*on_advance)(uint64_t time_ns, void *user);
    void *user;
} Subscriber;

/* All zeros has no subscribers. */
typedef struct {
    Subscriber subscribers[DISPATCH_MAX_SUBSCRIBERS];
    uint32_t count;
} Dispatch;

/*
 * A subscriber may build on those that subscribed before it. So it gets each record after them,
 * and advances before them, while they can still take its output.
 */
void dispatch_subscribe(Dispatch *dispatch, const Subscriber *subscriber);

void dispatch_record(const Dispatch *dispatch, const RecordSource *source, const Record *record);
void dispatch_gap(const Dispatch *dispatch, const RecordSource *source, const Gap *gap);
void dispatch_advance(const Dispatch *dispatch, uint64_t time_ns);
