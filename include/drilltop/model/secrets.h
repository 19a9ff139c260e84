/*
 * Replaces the passwords, tokens and keys in a command line with "***". They are recognized by the
 * option or variable that carries them, by their place in a URL, or by a well-known prefix.
 * Each function returns one line, with spaces between the arguments, for the caller to free.
 */
#pragma once

#include <stddef.h>

/* `argv` ends in NULL. */
char *secrets_mask_argv(const char *const *argv);
/* The arguments are separated by NUL bytes, as in /proc/PID/cmdline. */
char *secrets_mask_cmdline(const char *bytes, size_t size_bytes);
/* For arguments that are already joined by spaces. A value is taken to end at the next space. */
char *secrets_mask_line(const char *line);
/* For a process's or thread's name, which Perl and Node set to the start of a rewritten title. */
char *secrets_mask_name(const char *name);
