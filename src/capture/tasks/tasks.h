/*
 * Gives each perf record its Task: the thread's name, process and cgroup as of that record's time.
 *
 * The table follows fork, exec, rename and exit records, which come in time order. A thread that
 * they have not introduced is read from /proc when first met. One that has exited *lingers* for a
 * moment, since its last samples come after its exit record.
 */
#pragma once

#include "drilltop/sampler/record.h"
#include "registry.h"

typedef struct Tasks Tasks;

/*
 * If `restricted`, it knows only what tasks_load adds, and the future children of those. Where the
 * registry has no /proc, it knows only what records say. It takes a reference to the registry.
 */
Tasks *tasks_new(Registry *registry, bool restricted);
void tasks_free(Tasks *tasks);

/* Reads a process and its threads now. With `from_exec`, it is ignored until it execs. */
void tasks_load(Tasks *tasks, int32_t pid, bool from_exec);

/* Takes any side-band record, and tells whether it is about a process in scope. */
bool tasks_apply(Tasks *tasks, const Record *record);

/* The task of a sample, valid until the next call; NULL if it is out of scope. */
const Task *tasks_find(Tasks *tasks, const Record *sample);

/* The same without a sample, so the cgroup is the last one seen. NULL for an exited thread too. */
const Task *tasks_find_alive(Tasks *tasks, int32_t pid, int32_t tid, uint64_t time_ns);

/* Side-band records were lost, so /proc is asked again. */
void tasks_lost(Tasks *tasks);

/* Call about once a second, with the time that the records have reached. */
void tasks_tidy(Tasks *tasks, uint64_t time_ns);

bool tasks_has_process(const Tasks *tasks, int32_t pid);
size_t tasks_count(const Tasks *tasks);
