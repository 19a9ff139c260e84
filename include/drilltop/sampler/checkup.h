/* Takes the steps of sampler_open() one by one, to tell which of them falls short here. */
#pragma once

#include "drilltop/model/check.h"
#include "drilltop/sampler/sampler.h"

/*
 * Adds the checks from `permissions` to `ebpf`, for a run with these options. It samples for a
 * moment, and keeps nothing. The options' notifier is not used.
 */
void sampler_check(const SamplerOptions *options, GArray *checks);
