/* The stacks in which threads wait, each held once and kept for as long as it is needed. */
#pragma once

#include "../perf/pipeline.h"
#include "thread_snapshot.h"

/* For a wait whose stack was never seen. */
#define UNSEEN_STACK ((Stack){.truncated = true})

typedef enum {
    CAUSE_OTHER,
    CAUSE_DISK,
    CAUSE_LOCK,
    CAUSE_KERNEL_IDLE, /* a kernel thread that has nothing to do */
} WaitCause;

typedef struct WaitSites WaitSites;

/* A counted reference. */
typedef struct {
    Stack unwound;   /* without the scheduler's own frames */
    WaitCause cause; /* of sleeping here */
    uint32_t sleepers;
    guint hash;
    WaitSites *sites;
} WaitSite;

/* The pipeline must outlive it, and it must outlive its sites. */
WaitSites *wait_sites_new(Pipeline *pipeline);
void wait_sites_free(WaitSites *sites);

/* Where a thread left its CPU, where it was found asleep, and where it was found running. */
WaitSite *wait_sites_of_switch(WaitSites *sites, const Record *sample);
WaitSite *wait_sites_of_snapshot(WaitSites *sites, const ThreadSnapshot *snapshot);
WaitSite *wait_sites_of_stack(WaitSites *sites, const Stack *unwound);
/* Without a stack, for a kernel thread that idles. */
WaitSite *wait_sites_of_kernel_idle(WaitSites *sites);

/* Both take NULL. */
WaitSite *wait_site_ref(WaitSite *site);
void wait_site_unref(WaitSite *site);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitSite, wait_site_unref)
