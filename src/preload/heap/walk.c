#include "walk.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "drilltop/preload/heap_ring.h"
#include "step.h"

#define STEP_SETS 8192
#define READABLE_PAGES 4096
#define PAGE_SHIFT 12
#define MET_SLOTS 4096
#define KERNEL_SIGSET_BYTES 8
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

#define LOAD(place) atomic_load_explicit(place, memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_relaxed)

/* `check` is the key xor the step, so an entry that two threads have torn matches no key. */
typedef struct {
    _Atomic uint64_t check;
    _Atomic uint64_t step;
} CachedStep;

/* All of it stays true in a forked child. */
static struct {
    uint64_t loader_start;
    uint64_t loader_end;
    _Atomic uint64_t unloads;
    _Atomic bool met[MET_SLOTS];               /* by a hash of the link map's address */
    _Atomic uint64_t readable[READABLE_PAGES]; /* page numbers, inverted */
    _Alignas(64) CachedStep steps[STEP_SETS][2];
} cache;

typedef struct {
    Walk walk;
    FrameVisitor visit;
    void *user;
} Walker;

void walk_prepare(void)
{
    struct dl_find_object loader;
    if (_dl_find_object(dlsym(RTLD_NEXT, "__tls_get_addr"), &loader) != 0)
        return;
    cache.loader_start = (uintptr_t)loader.dlfo_map_start;
    cache.loader_end = (uintptr_t)loader.dlfo_map_end;
}

bool walk_in_loader(uint64_t address)
{
    return address >= cache.loader_start && address < cache.loader_end;
}

static _Atomic bool *met_flag(const void *link_map)
{
    return &cache.met[((uintptr_t)link_map * GOLDEN >> 40) % MET_SLOTS];
}

bool walk_notice_unload(const void *link_map)
{
    if (!LOAD(met_flag(link_map)))
        return false;
    for (size_t i = 0; i < MET_SLOTS; i++)
        STORE(&cache.met[i], false);
    atomic_fetch_add(&cache.unloads, 1);
    return true;
}

__attribute__((noinline)) static Step learn_step(CachedStep *set, uint64_t key, uint64_t address)
{
    Step step = {.kind = STEP_UNKNOWN};
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) == 0) {
        STORE(met_flag(object.dlfo_link_map), true);
        step = step_find(object.dlfo_eh_frame, address);
    }
    /* The loader's entry point, under which constructors run, has no information. */
    if (step.kind == STEP_UNKNOWN && walk_in_loader(address))
        step.kind = STEP_OUTERMOST;
    /* Code made at run time usually keeps a frame pointer. If not, the walk reaches no root. */
    if (step.kind == STEP_UNKNOWN)
        step = (Step){.kind = STEP_FROM_FP, .cfa_bytes = 16, .return_words = 1, .fp_words = 2};
    STORE(&set[1].step, LOAD(&set[0].step));
    STORE(&set[1].check, LOAD(&set[0].check));
    STORE(&set[0].step, step.bits);
    STORE(&set[0].check, step.bits ^ key);
    return step;
}

static inline Step find_step(uint64_t address, uint64_t unloads)
{
    const uint64_t key = address | unloads << CODE_MODULE_SHIFT;
    CachedStep *set = cache.steps[(address ^ address >> 13) % STEP_SETS];
    for (size_t way = 0; way < 2; way++) {
        const Step step = {.bits = LOAD(&set[way].step)};
        if (__builtin_expect((LOAD(&set[way].check) ^ step.bits) == key, 1))
            return step;
    }
    return learn_step(set, key, address);
}

/* The kernel copies the signal set before it rejects the operation, and so changes nothing. */
__attribute__((noinline)) static bool probe_page(uint64_t page)
{
    const int errnum = errno;
    const bool readable =
        page != 0 &&
        syscall(SYS_rt_sigprocmask, -1, page << PAGE_SHIFT, NULL, KERNEL_SIGSET_BYTES) != 0 &&
        errno == EINVAL;
    errno = errnum;
    if (readable)
        STORE(&cache.readable[(page ^ page >> 11) % READABLE_PAGES], ~page);
    return readable;
}

/* Coroutines make stacks anywhere, and wrong information must not crash the program. */
static inline bool read_word(uint64_t address, uint64_t *word)
{
    const uint64_t page = address >> PAGE_SHIFT;
    if (LOAD(&cache.readable[(page ^ page >> 11) % READABLE_PAGES]) != ~page && !probe_page(page))
        return false;
    *word = *(const uint64_t *)address;
    return true;
}

static inline uint64_t mix(uint64_t hash, uint64_t address)
{
    const unsigned __int128 product = (unsigned __int128)(hash ^ address) * GOLDEN;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline bool add_frame(Walker *walker, uint64_t address)
{
    if (walker->walk.depth == HEAP_MAX_DEPTH)
        return false;
    if (walker->visit != NULL)
        walker->visit(address, walker->walk.depth, walker->user);
    walker->walk.hash = mix(walker->walk.hash, address);
    walker->walk.depth++;
    return true;
}

typedef struct {
    Walker walker;
    uint64_t origin_sp;
    uint64_t last_address;
} SlowWalk;

static _Unwind_Reason_Code add_slow_frame(struct _Unwind_Context *context, void *user)
{
    SlowWalk *slow = user;
    int interrupted = 0;
    const uint64_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (pc == 0 || (slow->walker.walk.depth == 0 && _Unwind_GetCFA(context) <= slow->origin_sp))
        return _URC_NO_REASON;
    slow->last_address = (interrupted ? pc : pc - 1) & CODE_ADDRESS_MASK;
    return add_frame(&slow->walker, slow->last_address) ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

/* Starts over with libgcc's unwinder, which follows every register and evaluates expressions. */
__attribute__((noinline)) static Walk walk_slowly(const Origin *origin, Walker walker)
{
    SlowWalk slow = {walker, origin->sp, 1};
    _Unwind_Backtrace(add_slow_frame, &slow);
    const Step last = find_step(slow.last_address, LOAD(&cache.unloads));
    slow.walker.walk.truncated = (StepKind)last.kind != STEP_OUTERMOST;
    return slow.walker.walk;
}

/* A frame, as a walk moves through it. */
typedef struct {
    uint64_t address;
    uint64_t sp;
    uint64_t fp;
    uint64_t fp_place;     /* where `fp` was read from, or 0 */
    uint64_t return_place; /* where `address` was */
} Position;

/* To the caller. False where the stack makes no sense. */
static inline bool take_step(Position *at, Step step)
{
    const uint64_t cfa = (step.kind == STEP_FROM_SP ? at->sp : at->fp) + step.cfa_bytes;
    at->return_place = cfa - 8UL * step.return_words;
    if (cfa <= at->sp || cfa % 8 != 0 || !read_word(at->return_place, &at->address))
        return false;
    if (step.fp_words != 0) {
        at->fp_place = cfa - 8UL * step.fp_words;
        if (!read_word(at->fp_place, &at->fp))
            return false;
    }
    at->sp = cfa;
    /* The mask also takes off arm64's pointer signature. */
    at->address = (at->address & CODE_ADDRESS_MASK) - 1;
    return at->address != 0 && at->address != UINT64_MAX;
}

static Walk walk_fully(const Origin *origin, const Walker *start)
{
    const uint64_t unloads = LOAD(&cache.unloads);
    Walker walker = *start;
    for (Position at = {origin->pc, origin->sp, origin->fp};;) {
        const Step step = find_step(at.address, unloads);
        if (step.kind == STEP_COMPLEX)
            return walk_slowly(origin, *start);
        walker.walk.truncated = step.kind != STEP_OUTERMOST;
        if (step.kind == STEP_OUTERMOST || !take_step(&at, step) || !add_frame(&walker, at.address))
            return walker.walk;
    }
}

/*
 * Whether the walk from `at` would repeat the trail from `index` outward. Unlike those of a walk,
 * these reads do not wait for each other. If not, `index` becomes the first frame that differs.
 * Up to that one, they are the very reads that a walk would make, so they are safe.
 */
static inline bool follows_trail(const Trail *trail, uint32_t *index, const Position *at)
{
    for (uint32_t i = *index + 1; i-- > 0;) {
        const TrailFrame *frame = &trail->frames[i];
        if ((((*(const uint64_t *)frame->return_place) & CODE_ADDRESS_MASK) - 1 !=
             frame->address) ||
            (frame->fp != 0 &&
             frame->fp !=
                 (frame->fp_place < at->sp ? at->fp : *(const uint64_t *)frame->fp_place))) {
            *index = i;
            return false;
        }
    }
    return true;
}

/* Appends the new frames, which come leaf first, to the `kept` outer ones. */
static Walk extend_trail(Trail *trail, uint32_t kept, uint32_t count)
{
    uint64_t hash = kept > 0 ? trail->frames[kept - 1].hash : trail->seed;
    for (uint32_t i = 0; i < count; i++) {
        TrailFrame *frame = &trail->frames[kept + i];
        *frame = trail->fresh[count - 1 - i];
        frame->hash = hash = mix(hash, frame->address);
    }
    trail->depth = kept + count;
    return (Walk){hash, trail->depth, false};
}

/* False for a stack that is too deep or odd for a trail. */
static inline bool walk_along(const Origin *origin, Trail *trail, uint64_t unloads, Walk *walk)
{
    Position at = {origin->pc, origin->sp, origin->fp};
    Step step = find_step(at.address, unloads);
    uint32_t candidates = trail->depth;
    for (uint32_t count = 0; count < TRAIL_FRAMES; count++) {
        if (step.kind == STEP_OUTERMOST) {
            *walk = extend_trail(trail, 0, count);
            return true;
        }
        if (step.kind == STEP_COMPLEX || !take_step(&at, step))
            return false;
        while (candidates > 0 && trail->frames[candidates - 1].sp < at.sp)
            candidates--;
        uint32_t index = candidates - 1;
        if (candidates > 0 && trail->frames[index].sp == at.sp &&
            trail->frames[index].return_place == at.return_place &&
            trail->frames[index].address == at.address && candidates + count <= TRAIL_FRAMES) {
            if (follows_trail(trail, &index, &at)) {
                *walk = extend_trail(trail, candidates, count);
                return true;
            }
            candidates = index;
        }
        step = find_step(at.address, unloads);
        trail->fresh[count] = (TrailFrame){at.address, at.sp, at.return_place,
                                           step.kind == STEP_FROM_FP ? at.fp : 0, at.fp_place};
    }
    return false;
}

Walk walk_hash(const Origin *origin, uint64_t seed, Trail *trail)
{
    const uint64_t unloads = LOAD(&cache.unloads);
    seed = (seed + unloads) * GOLDEN;
    if (trail != NULL && trail->seed != seed) {
        trail->seed = seed;
        trail->depth = 0;
    }
    Walk walk;
    if (trail != NULL && walk_along(origin, trail, unloads, &walk))
        return walk;
    return walk_fully(origin, &(Walker){{~seed}});
}

void walk_visit(const Origin *origin, FrameVisitor visit, void *user)
{
    walk_fully(origin, &(Walker){.visit = visit, .user = user});
}
