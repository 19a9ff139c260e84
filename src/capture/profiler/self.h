/*
 * Samples of drilltop itself count in full, but under one function. On a quiet machine they would
 * be most of the new stacks, and naming them would load the symbols of every library that it uses.
 */
#pragma once

#include "drilltop/store/writer.h"

void self_write(Writer *writer, uint32_t profile, const Sample *sample, const Task *task,
                bool in_kernel);
