/* Detects a shortage of file descriptors. */
#pragma once

#include <stdbool.h>

/* Whether the process is close to its limit. Libraries and collectors treat a file that they cannot
 * open as missing, so ask this before reporting that one is. */
bool descriptors_are_short(void);
