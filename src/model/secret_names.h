/* Recognizes the names of options and variables that hold secrets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For a name such as `--db-pass`, `API_KEY`, `-Dfoo.secret` or `accessToken`. */
bool name_is_secret(const char *name, size_t length);
/* For an option such as `--no-password`, after which the next argument is not its value. */
bool name_is_switch(const char *name, size_t length);
/* Whether the word starts as the access tokens of well-known services do. */
bool word_is_token(const char *word, size_t length);
/*
 * The letters of the options that take a secret in this program, such as "p" for mysql. As for
 * getopt, ':' follows one whose value may be the next argument. NULL for an unknown program.
 */
const char *program_secret_options(const char *program, size_t length);
