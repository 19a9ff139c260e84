#pragma once

#include <stdbool.h>

/*
 * Whether the process has few file descriptors left. Libraries and collectors take a file that they
 * cannot open for one that is not there, so this finds the true cause.
 */
bool descriptors_are_short(void);
