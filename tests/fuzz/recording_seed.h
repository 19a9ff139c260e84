/* A made-up run of two segments, with each kind of chunk and profile that drilltop writes. */
#pragma once

#include <glib.h>

/* Records it, and returns the file. */
GBytes *recording_seed(void);
