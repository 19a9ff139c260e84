/*
 * Reads command lines on threads of their own. They lie in the process's memory, so a read waits
 * for its mmap_lock, or for a page, as long as that process is stuck.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct CommandLines CommandLines;

typedef struct {
    int32_t pid;
    uint64_t ticket;
    bool is_title; /* the process has replaced its arguments, as setproctitle() does */
    char text[];   /* the arguments with spaces between; "" where there are none */
} CommandLine;

/* With `masked`, no answer holds a secret.  */
CommandLines *command_lines_new(bool masked);
/* Does not wait for reads that hang. */
void command_lines_free(CommandLines *lines);

/* Returns the ticket that the answer will carry, or 0 where too many are unanswered. */
uint64_t command_lines_ask(CommandLines *lines, int32_t pid);
/* Whether so many reads are unanswered that no more are taken. */
bool command_lines_full(const CommandLines *lines);
/* An answer for the caller to free, or NULL. It waits briefly for requests since the last NULL. */
CommandLine *command_lines_take(CommandLines *lines);
