/* A made-up run of two segments, with each kind of chunk and profile that drilltop writes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Records it, and returns the file. To get an index it has to be several times as long. */
GBytes *recording_seed(bool indexed);
