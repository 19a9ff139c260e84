#include "sites.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define MAX_KERNEL_FRAMES 64
#define MAX_CACHED_LINES 8192
/* What glibc's and Rust's mutexes hold while somebody waits for them. */
#define MUTEX_CONTENDED 2

/* perf's numbers for the registers with a system call's second and third arguments. */
#define OPERATION_REGISTER (UNWIND_HOST == UNWIND_X86_64 ? 4 : 1)
#define VALUE_REGISTER (UNWIND_HOST == UNWIND_X86_64 ? 3 : 2)

struct WaitSites {
    Pipeline *pipeline;
    KernelRoles *roles;
    GHashTable *all;
    GHashTable *addresses; /* by the line of /proc/PID/stack */
};

static guint hash_site(const void *site)
{
    return ((const WaitSite *)site)->hash;
}

static gboolean same_site(const void *left, const void *right)
{
    const WaitSite *a = left;
    const WaitSite *b = right;
    const Stack *stack = &a->unwound;
    return a->cause == b->cause && stack->depth == b->unwound.depth &&
           stack->truncated == b->unwound.truncated &&
           (stack->depth == 0 ||
            memcmp(stack->locations, b->unwound.locations, stack->depth * sizeof(Location)) == 0);
}

WaitSites *wait_sites_new(Pipeline *pipeline)
{
    WaitSites *sites = g_new(WaitSites, 1);
    *sites = (WaitSites){pipeline, pipeline->roles, g_hash_table_new(hash_site, same_site),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return sites;
}

void wait_sites_free(WaitSites *sites)
{
    g_hash_table_unref(sites->all);
    g_hash_table_unref(sites->addresses);
    g_free(sites);
}

static WaitSite *intern(WaitSites *sites, Stack unwound, WaitCause cause)
{
    const uint32_t depth = unwound.depth;
    WaitSite wanted = {.unwound = unwound, .cause = cause, .sites = sites};
    for (uint32_t i = 0; i < depth; i++)
        wanted.hash = wanted.hash * 31 + (guint)unwound.locations[i].address;
    WaitSite *site = g_hash_table_lookup(sites->all, &wanted);
    if (site != NULL)
        return wait_site_ref(site);
    for (uint32_t i = 0; i < depth; i++)
        image_ref(unwound.locations[i].module->image);
    site = g_rc_box_dup(sizeof wanted, &wanted);
    site->unwound.locations = g_memdup2(unwound.locations, depth * sizeof(Location));
    g_hash_table_add(sites->all, site);
    return site;
}

/* Drops the scheduler's and the interrupt's frames, which every wait or preemption has. */
static Stack trim(WaitSites *sites, Stack unwound)
{
    const Location *locations = unwound.locations;
    uint32_t cut = 0;
    for (uint32_t i = 0; i + 1 < unwound.depth && locations[i].module->kind == MODULE_KERNEL; i++) {
        const uint32_t roles = kernel_roles_at(sites->roles, locations[i].address);
        if ((roles & KERNEL_ROLE_INTERRUPT) || (i == cut && (roles & KERNEL_ROLE_SCHEDULER)))
            cut = i + 1;
    }
    unwound.locations += cut;
    unwound.depth -= cut;
    return unwound;
}

static bool is_lock_wait(uint64_t operation, uint64_t value)
{
    const int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_LOCK_PI || ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
                                        (uint32_t)value == MUTEX_CONTENDED);
}

static WaitCause cause_of(uint32_t roles, bool kernel_thread, bool futex_lock)
{
    if (roles & KERNEL_ROLE_DISK_WAIT)
        return CAUSE_DISK;
    /* A filesystem's own threads idle in its functions. */
    if (kernel_thread)
        return CAUSE_KERNEL_IDLE;
    if (roles & KERNEL_ROLE_FILESYSTEM)
        return CAUSE_DISK;
    return futex_lock || (roles & KERNEL_ROLE_LOCK) ? CAUSE_LOCK : CAUSE_OTHER;
}

static uint64_t register_at(const SampleRecord *sample, unsigned number)
{
    const uint64_t lower = unwind_register_mask(UNWIND_HOST) & ((UINT64_C(1) << number) - 1);
    return sample->registers[__builtin_popcountll(lower)];
}

WaitSite *wait_sites_of_switch(WaitSites *sites, const Record *sample)
{
    const SampleRecord *fields = &sample->sample;
    const uint32_t roles =
        kernel_roles_in(sites->roles, fields->callchain, fields->callchain_length);
    const bool kernel_thread = fields->registers == NULL;
    const bool futex_lock =
        !kernel_thread && (roles & KERNEL_ROLE_FUTEX) &&
        is_lock_wait(register_at(fields, OPERATION_REGISTER), register_at(fields, VALUE_REGISTER));
    return intern(sites, trim(sites, pipeline_unwind(sites->pipeline, sample)),
                  cause_of(roles, kernel_thread, futex_lock));
}

/* Of a line of /proc/PID/stack. 0 where it is unknown. */
static uint64_t address_of(WaitSites *sites, const char *line)
{
    const uint64_t *cached = g_hash_table_lookup(sites->addresses, line);
    if (cached != NULL)
        return *cached;
    uint64_t offset;
    g_autofree char *function = thread_snapshot_parse_frame(line, &offset);
    if (function == NULL)
        return 0;
    /* This searches every kernel symbol, hence the cache. */
    const uint64_t address = symbolizer_kernel_address(sites->roles->symbolizer, function, offset);
    if (g_hash_table_size(sites->addresses) >= MAX_CACHED_LINES)
        g_hash_table_remove_all(sites->addresses);
    g_hash_table_insert(sites->addresses, g_strdup(line), g_memdup2(&address, sizeof address));
    return address;
}

static size_t make_callchain(WaitSites *sites, const char *text, uint64_t chain[MAX_KERNEL_FRAMES])
{
    g_auto(GStrv) lines = g_strsplit(text != NULL ? text : "", "\n", -1);
    size_t length = 1;
    chain[0] = (uint64_t)PERF_CONTEXT_KERNEL;
    for (char **line = lines; *line != NULL && length < MAX_KERNEL_FRAMES; line++)
        if ((chain[length] = address_of(sites, *line)) != 0)
            length++;
    if (length == 1)
        return 0;
    /* perf's first address is exact, and this one is a return address. */
    chain[1]--;
    return length;
}

WaitSite *wait_sites_of_snapshot(WaitSites *sites, const ThreadSnapshot *snapshot)
{
    const WaitCause plain = snapshot->uninterruptible ? CAUSE_DISK : CAUSE_OTHER;
    uint64_t chain[MAX_KERNEL_FRAMES];
    const size_t length =
        snapshot->has_stack ? make_callchain(sites, snapshot->kernel_stack, chain) : 0;
    if (!snapshot->has_stack || (length == 0 && snapshot->pc == 0))
        return intern(sites, UNSEEN_STACK, plain);
    const UnwindSample input = {
        .pid = snapshot->pid,
        .callchain = chain,
        .callchain_length = length,
        .sleeping_pc = snapshot->pc,
        .sleeping_stack_pointer = snapshot->stack_pointer,
        .stack = snapshot->stack,
        .stack_bytes = snapshot->stack_bytes,
    };
    const bool futex_lock = snapshot->system_call == SYS_futex &&
                            is_lock_wait(snapshot->arguments[1], snapshot->arguments[2]);
    const uint32_t roles = length > 0 ? kernel_roles_in(sites->roles, chain, length)
                           : snapshot->uninterruptible ? KERNEL_ROLE_DISK_WAIT
                                                       : 0;
    return intern(sites, trim(sites, unwinder_unwind(sites->pipeline->unwinder, &input)),
                  cause_of(roles, snapshot->kernel_thread, futex_lock));
}

WaitSite *wait_sites_of_stack(WaitSites *sites, const Stack *unwound)
{
    return intern(sites, *unwound, CAUSE_OTHER);
}

WaitSite *wait_sites_of_kernel_idle(WaitSites *sites)
{
    return intern(sites, UNSEEN_STACK, CAUSE_KERNEL_IDLE);
}

WaitSite *wait_site_ref(WaitSite *site)
{
    return site != NULL ? g_rc_box_acquire(site) : NULL;
}

static void clear_site(void *data)
{
    WaitSite *site = data;
    g_hash_table_remove(site->sites->all, site);
    for (uint32_t i = 0; i < site->unwound.depth; i++)
        image_unref(site->unwound.locations[i].module->image);
    g_free((void *)site->unwound.locations);
}

void wait_site_unref(WaitSite *site)
{
    if (site != NULL)
        g_rc_box_release_full(site, clear_site);
}
