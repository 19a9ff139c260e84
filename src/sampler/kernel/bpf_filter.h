/*
 * An eBPF filter for a perf event. It drops samples of the idle task and of this process before the
 * kernel walks and copies their stacks. Without it, the same samples are dropped from the ring.
 */
#pragma once

/* The program's descriptor, or -1 with errno set. It is valid only outside a pid namespace. */
int bpf_filter_load(void);
