#include "kernel_roles.h"

#include <linux/perf_event.h>

#define MAX_CACHED 65536
#define LOOKED_UP (1U << 31)

static const struct {
    const char *pattern;
    KernelRole role;
} FUNCTIONS[] = {
    {"__do_softirq", KERNEL_ROLE_INTERRUPT},
    {"handle_softirqs*", KERNEL_ROLE_INTERRUPT},
    {"asm_common_interrupt", KERNEL_ROLE_INTERRUPT}, /* x86-64 */
    {"common_interrupt", KERNEL_ROLE_INTERRUPT},
    {"*sysvec_*", KERNEL_ROLE_INTERRUPT},
    {"*apic_timer_interrupt", KERNEL_ROLE_INTERRUPT},
    {"el1*_irq", KERNEL_ROLE_INTERRUPT}, /* arm64 */
    {"el1_interrupt", KERNEL_ROLE_INTERRUPT},
    {"gic_handle_irq", KERNEL_ROLE_INTERRUPT},
    {"kthread", KERNEL_ROLE_KERNEL_THREAD},
    {"do_exit", KERNEL_ROLE_NO_USER_STACK},
    {"load_elf_binary", KERNEL_ROLE_NO_USER_STACK},
};

/*
 * Where threads sleep. A function can be both the scheduler's and a sign of what is awaited.
 * read_events is no sign of a disk: io_getevents() sleeps there even with no I/O outstanding.
 */
static const struct {
    const char *patterns;
    KernelRole role;
} WAITS[] = {
    {"schedule* __schedule* io_schedule* preempt_schedule* __cond_resched* perf_* __perf_* "
     "prepare_task_switch context_switch __switch_to* *irqentry_exit* *exit_to_user_mode*",
     KERNEL_ROLE_SCHEDULER},
    {"io_schedule* folio_wait* wait_on_page* __folio_lock* __lock_page* __wait_on_buffer "
     "__lock_buffer submit_bio* blk_mq_get_tag blk_execute_rq rq_qos_wait balance_dirty_pages* "
     "wb_wait_for_completion *swap_read* *fsync* *sync_file* jbd2_* xlog_wait* rpc_wait_bit*",
     KERNEL_ROLE_DISK_WAIT},
    {"filemap_* iomap_* blkdev_* ext4_* xfs_* btrfs_* f2fs_* nfs_* nfs4_* zfs_*",
     KERNEL_ROLE_FILESYSTEM},
    {"*futex*", KERNEL_ROLE_FUTEX},
    {"*mutex_lock* rwsem_down* *locks_lock_inode* *lock_file_wait* fcntl_setlk *sys_flock",
     KERNEL_ROLE_LOCK},
};

KernelRoles *kernel_roles_new(Symbolizer *symbolizer)
{
    KernelRoles *roles = g_new0(KernelRoles, 1);
    roles->symbolizer = symbolizer;
    return roles;
}

void kernel_roles_free(KernelRoles *roles)
{
    idmap_clear(&roles->by_address);
    g_free(roles);
}

static uint32_t wait_kernel_roles(const char *name)
{
    uint32_t found = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(WAITS); i++) {
        g_auto(GStrv) patterns = g_strsplit(WAITS[i].patterns, " ", -1);
        for (char **pattern = patterns; *pattern != NULL; pattern++)
            found |= g_pattern_match_simple(*pattern, name) ? WAITS[i].role : 0;
    }
    return found;
}

uint32_t kernel_roles_of_function(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++)
        if (g_pattern_match_simple(FUNCTIONS[i].pattern, name))
            return FUNCTIONS[i].role;
    return wait_kernel_roles(name);
}

uint32_t kernel_roles_at(KernelRoles *roles, uint64_t address)
{
    const uint32_t cached = idmap_find(&roles->by_address, address, 0);
    if (cached != 0)
        return cached & ~LOOKED_UP;
    if (roles->by_address.count >= MAX_CACHED)
        idmap_clear(&roles->by_address);
    g_autofree char *name = symbolizer_kernel_function(roles->symbolizer, address);
    return idmap_intern(&roles->by_address, address, 0,
                        LOOKED_UP | (name != NULL ? kernel_roles_of_function(name) : 0)) &
           ~LOOKED_UP;
}

uint32_t kernel_roles_in(KernelRoles *roles, const uint64_t *callchain, size_t length)
{
    if (length == 0 || callchain[0] != (uint64_t)PERF_CONTEXT_KERNEL)
        return 0;
    uint32_t found = 0;
    /* A return address can lie just past its function, if the call never returns. */
    for (size_t i = 1; i < length && callchain[i] < (uint64_t)PERF_CONTEXT_MAX; i++)
        found |= kernel_roles_at(roles, i == 1 ? callchain[i] : callchain[i] - 1);
    return found;
}
