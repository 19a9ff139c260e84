/* Reads /proc/PID/maps. */
#pragma once

#include "drilltop/image/spaces.h"

typedef void (*MapHandler)(const MapEvent *event, bool executable, void *user);

/* False where it lists nothing: a kernel thread, or a process that is gone or not ours. */
bool proc_maps_read(int32_t pid, MapHandler handler, void *user);
