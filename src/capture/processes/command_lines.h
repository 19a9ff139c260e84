/*
 * Reads command lines on threads of their own. They lie in the process's memory, so a read waits
 * for its mmap_lock, or for a page, as long as that process is stuck.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "membership.h"

typedef struct CommandLines CommandLines;

typedef struct {
    int32_t pid;
    uint64_t ticket;
    bool
        is_title; /* the process has replaced its arguments with one text, as setproctitle() does */
    char text[];  /* the arguments with spaces between; "" where there are none */
} CommandLine;

/* With `masked`, no answer holds a secret. It borrows `membership`, which may be NULL. */
CommandLines *command_lines_new(bool masked, const Membership *membership);
/* Does not wait for reads that hang. */
void command_lines_free(CommandLines *lines);

/* Whether the arguments of a process may be recorded; see membership_has(). */
bool command_lines_cover(const CommandLines *lines, bool descends, const char *cgroup);
/* Returns the ticket that the answer will carry, or 0 where too many are unanswered. */
uint64_t command_lines_ask(CommandLines *lines, int32_t pid);
/* Whether so many reads are unanswered that no more are taken. */
bool command_lines_full(const CommandLines *lines);
/* An answer for the caller to free, or NULL. It waits briefly for those asked since the last NULL.
 */
CommandLine *command_lines_take(CommandLines *lines);
