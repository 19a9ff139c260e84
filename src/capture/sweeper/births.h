/* Tells which pids may be new, mostly without listing /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros before the first look. */
typedef struct {
    uint64_t forks;
    int32_t last_pid;
    int32_t unsettled_pid; /* those above it were handed out too lately to be sure to show */
    bool list_again;
} Births;

/*
 * An array of int32_t that holds every process born since the last call, among ids of threads and
 * of processes that are old or gone. `known_count` is what a listing would cost.
 */
GArray *births_find(Births *births, bool list_all, guint known_count);
