#include "footprint.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include "drilltop/counters/procfile.h"

/* One fault on a file maps up to this many pages. Only huge pages bring more. */
#define FAULT_AROUND_PAGES 16

static uint64_t pages_to_bytes(uint64_t pages)
{
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t excess(uint64_t value, uint64_t limit)
{
    return value - MIN(value, limit);
}

static uint64_t machine_shared_bytes(void)
{
    struct sysinfo info = {0};
    sysinfo(&info);
    return (uint64_t)info.sharedram * info.mem_unit;
}

void shared_memory_settle(SharedMemory *shared)
{
    shared->known_bytes = machine_shared_bytes();
}

/* Returns how much of `wanted_bytes` is new, which no other process is then charged with. */
static uint64_t take_new(SharedMemory *shared, uint64_t wanted_bytes)
{
    if (shared == NULL || wanted_bytes == 0)
        return 0;
    const uint64_t new_bytes = excess(machine_shared_bytes(), shared->known_bytes);
    const uint64_t taken_bytes = MIN(wanted_bytes, new_bytes);
    shared->known_bytes += taken_bytes;
    return taken_bytes;
}

/* Unlike smaps, statm neither walks the page tables nor takes the process's mmap_lock. */
static bool read_statm(int32_t pid, uint64_t *anonymous_bytes, uint64_t *mapped_bytes)
{
    char text[160];
    uint64_t pages[3]; /* in all, resident, and resident in files or shared memory */
    if (process_file(pid, "statm", text, sizeof text) <= 0 ||
        !procfile_parse_numbers(text, pages, G_N_ELEMENTS(pages)))
        return false;
    *anonymous_bytes = pages_to_bytes(excess(pages[1], pages[2]));
    *mapped_bytes = pages_to_bytes(pages[2]);
    return pages[0] > 0; /* one that is exiting has let go of its memory */
}

void footprint_read(Footprint *footprint, int32_t pid, const ProcStat *stat, SharedMemory *shared)
{
    uint64_t anonymous_bytes = 0;
    uint64_t mapped_bytes = 0;
    if (stat->kernel_thread || !read_statm(pid, &anonymous_bytes, &mapped_bytes))
        return;
    const uint64_t created_bytes =
        footprint->created_bytes + take_new(shared, excess(mapped_bytes, footprint->mapped_bytes));
    *footprint = (Footprint){
        .anonymous_bytes = anonymous_bytes,
        .peak_bytes = MAX(anonymous_bytes, footprint->anonymous_bytes),
        .inherited_bytes = stat->forked ? MIN(footprint->inherited_bytes, anonymous_bytes) : 0,
        .mapped_bytes = mapped_bytes,
        .created_bytes = MIN(created_bytes, mapped_bytes),
    };
}

/*
 * Each page that the child added took a fault, so the rest came with the fork. Huge pages take
 * fewer faults, so that is capped at what the parent had. The cap is skipped for an orphan, whose
 * adoptive parent is recognized by its different stack address.
 */
void footprint_inherit(Footprint *footprint, const ProcStat *stat, const Footprint *parent,
                       const ProcStat *parent_stat)
{
    const uint64_t faulted_bytes = pages_to_bytes(stat->minor_faults + stat->major_faults);
    footprint->inherited_bytes = excess(footprint->anonymous_bytes, faulted_bytes);
    uint64_t parent_bytes = 0;
    uint64_t mapped_bytes = 0;
    if (parent == NULL || stat->stack_address == 0 ||
        stat->stack_address != parent_stat->stack_address ||
        !read_statm(stat->parent_pid, &parent_bytes, &mapped_bytes))
        return;
    /* The parent may have grown just before the fork, or shrunk just after it. */
    footprint->inherited_bytes =
        MIN(footprint->inherited_bytes, MAX(parent_bytes, parent->peak_bytes));
}

uint64_t footprint_own_bytes(const Footprint *footprint)
{
    return footprint->anonymous_bytes - footprint->inherited_bytes + footprint->created_bytes;
}

uint64_t exit_own_bytes(const Exit *exit)
{
    const uint64_t faulted_bytes =
        pages_to_bytes(exit->totals[AMOUNT_MINOR_FAULTS] + exit->totals[AMOUNT_MAJOR_FAULTS]);
    const bool has_huge_pages =
        !exit->forked && exit->peak_rss_bytes > faulted_bytes * FAULT_AROUND_PAGES;
    return has_huge_pages ? exit->peak_rss_bytes : MIN(exit->peak_rss_bytes, faulted_bytes);
}
