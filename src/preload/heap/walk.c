#include "walk.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "drilltop/preload/heap_ring.h"
#include "unwind_rule.h"

#define RULE_SETS 8192
#define READABLE_PAGES 4096
#define PAGE_SHIFT 12
#define SEEN_SLOTS 4096
#define KERNEL_SIGSET_BYTES 8
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

#define LOAD(place) atomic_load_explicit(place, memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_relaxed)

/* `check` is the key xor the rule, so an entry that two threads wrote at once matches no key. */
typedef struct {
    _Atomic uint64_t check;
    _Atomic uint64_t rule;
} CachedRule;

/* All of this stays valid in a forked child. */
static struct {
    uint64_t loader_start;
    uint64_t loader_end;
    _Atomic uint64_t unloads;
    _Atomic bool seen[SEEN_SLOTS];             /* by a hash of the link map's address */
    _Atomic uint64_t readable[READABLE_PAGES]; /* page numbers, inverted */
    _Alignas(64) CachedRule rules[RULE_SETS][2];
} cache;

typedef struct {
    StackHash walk;
    FrameVisitor visit;
    void *user;
} StackHasher;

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

static _Atomic bool *seen_flag(const void *link_map)
{
    return &cache.seen[((uintptr_t)link_map * GOLDEN >> 40) % SEEN_SLOTS];
}

bool walk_notice_unload(const void *link_map)
{
    if (!LOAD(seen_flag(link_map)))
        return false;
    for (size_t i = 0; i < SEEN_SLOTS; i++)
        STORE(&cache.seen[i], false);
    atomic_fetch_add(&cache.unloads, 1);
    return true;
}

__attribute__((noinline)) static UnwindRule load_rule(CachedRule *set, uint64_t key,
                                                      uint64_t address)
{
    UnwindRule rule = {.kind = RULE_UNKNOWN};
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) == 0) {
        STORE(seen_flag(object.dlfo_link_map), true);
        rule = unwind_rule_find(object.dlfo_eh_frame, address);
    }
    /* The loader's entry point, under which constructors run, has no information. */
    if (rule.kind == RULE_UNKNOWN && walk_in_loader(address))
        rule.kind = RULE_OUTERMOST;
    /* Code made at run time usually keeps a frame pointer. If not, the walk reaches no root. */
    if (rule.kind == RULE_UNKNOWN)
        rule =
            (UnwindRule){.kind = RULE_FROM_FP, .cfa_bytes = 16, .return_words = 1, .fp_words = 2};
    STORE(&set[1].rule, LOAD(&set[0].rule));
    STORE(&set[1].check, LOAD(&set[0].check));
    STORE(&set[0].rule, rule.bits);
    STORE(&set[0].check, rule.bits ^ key);
    return rule;
}

static inline UnwindRule find_rule(uint64_t address, uint64_t unloads)
{
    const uint64_t key = address | unloads << CODE_MODULE_SHIFT;
    CachedRule *set = cache.rules[(address ^ address >> 13) % RULE_SETS];
    for (size_t way = 0; way < 2; way++) {
        const UnwindRule rule = {.bits = LOAD(&set[way].rule)};
        if (__builtin_expect((LOAD(&set[way].check) ^ rule.bits) == key, 1))
            return rule;
    }
    return load_rule(set, key, address);
}

/* Tests whether a page is readable, without a fault. Given an invalid operation, rt_sigprocmask
 * fails with EFAULT if it cannot read the set and otherwise with EINVAL, and changes nothing. */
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

static inline bool add_frame(StackHasher *hasher, uint64_t address)
{
    if (hasher->walk.depth == HEAP_MAX_DEPTH)
        return false;
    if (hasher->visit != NULL)
        hasher->visit(address, hasher->walk.depth, hasher->user);
    hasher->walk.hash = mix(hasher->walk.hash, address);
    hasher->walk.depth++;
    return true;
}

typedef struct {
    StackHasher hasher;
    uint64_t start_sp;
    uint64_t last_address;
} SlowWalk;

static _Unwind_Reason_Code add_slow_frame(struct _Unwind_Context *context, void *user)
{
    SlowWalk *slow = user;
    int interrupted = 0;
    const uint64_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (pc == 0 || (slow->hasher.walk.depth == 0 && _Unwind_GetCFA(context) <= slow->start_sp))
        return _URC_NO_REASON;
    slow->last_address = (interrupted ? pc : pc - 1) & CODE_ADDRESS_MASK;
    return add_frame(&slow->hasher, slow->last_address) ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

/* Starts over with libgcc's unwinder, which follows every register and evaluates expressions. */
__attribute__((noinline)) static StackHash walk_slowly(const StartFrame *start_frame,
                                                       StackHasher hasher)
{
    SlowWalk slow = {hasher, start_frame->sp, 1};
    _Unwind_Backtrace(add_slow_frame, &slow);
    const UnwindRule last = find_rule(slow.last_address, LOAD(&cache.unloads));
    slow.hasher.walk.truncated = (UnwindRuleKind)last.kind != RULE_OUTERMOST;
    return slow.hasher.walk;
}

/* A frame, as a walk moves through it. */
typedef struct {
    uint64_t address;
    uint64_t sp;
    uint64_t fp;
    uint64_t fp_place;     /* where `fp` was read from, or 0 */
    uint64_t return_place; /* where `address` was */
} WalkPosition;

/* Moves to the caller's frame. False if the stack is inconsistent. */
static inline bool apply_rule(WalkPosition *at, UnwindRule rule)
{
    const uint64_t cfa = (rule.kind == RULE_FROM_SP ? at->sp : at->fp) + rule.cfa_bytes;
    at->return_place = cfa - 8UL * rule.return_words;
    if (cfa <= at->sp || cfa % 8 != 0 || !read_word(at->return_place, &at->address))
        return false;
    if (rule.fp_words != 0) {
        at->fp_place = cfa - 8UL * rule.fp_words;
        if (!read_word(at->fp_place, &at->fp))
            return false;
    }
    at->sp = cfa;
    /* The mask also takes off arm64's pointer signature. */
    at->address = (at->address & CODE_ADDRESS_MASK) - 1;
    return at->address != 0 && at->address != UINT64_MAX;
}

static StackHash walk_fully(const StartFrame *start_frame, const StackHasher *start)
{
    const uint64_t unloads = LOAD(&cache.unloads);
    StackHasher hasher = *start;
    for (WalkPosition at = {start_frame->pc, start_frame->sp, start_frame->fp};;) {
        const UnwindRule rule = find_rule(at.address, unloads);
        if (rule.kind == RULE_COMPLEX)
            return walk_slowly(start_frame, *start);
        hasher.walk.truncated = rule.kind != RULE_OUTERMOST;
        if (rule.kind == RULE_OUTERMOST || !apply_rule(&at, rule) ||
            !add_frame(&hasher, at.address))
            return hasher.walk;
    }
}

/*
 * Whether a walk from `at` would repeat the last stack from `index` outward. This is faster than
 * walking, because no read depends on the one before. If not, `index` becomes the first frame that
 * differs. Up to that frame a walk would make the same reads, so they are safe.
 */
static inline bool matches_last_stack(const LastStack *last_stack, uint32_t *index,
                                      const WalkPosition *at)
{
    for (uint32_t i = *index + 1; i-- > 0;) {
        const CachedFrame *frame = &last_stack->frames[i];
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
static StackHash extend_last_stack(LastStack *last_stack, uint32_t kept, uint32_t count)
{
    uint64_t hash = kept > 0 ? last_stack->frames[kept - 1].hash : last_stack->seed;
    for (uint32_t i = 0; i < count; i++) {
        CachedFrame *frame = &last_stack->frames[kept + i];
        *frame = last_stack->fresh[count - 1 - i];
        frame->hash = hash = mix(hash, frame->address);
    }
    last_stack->depth = kept + count;
    return (StackHash){hash, last_stack->depth, false};
}

/* Walks until it meets the last stack. False if this one is too deep or needs walk_slowly(). */
static inline bool walk_with_cache(const StartFrame *start_frame, LastStack *last_stack,
                                   uint64_t unloads, StackHash *walk)
{
    WalkPosition at = {start_frame->pc, start_frame->sp, start_frame->fp};
    UnwindRule rule = find_rule(at.address, unloads);
    uint32_t candidates = last_stack->depth;
    for (uint32_t count = 0; count < LAST_STACK_FRAMES; count++) {
        if (rule.kind == RULE_OUTERMOST) {
            *walk = extend_last_stack(last_stack, 0, count);
            return true;
        }
        if (rule.kind == RULE_COMPLEX || !apply_rule(&at, rule))
            return false;
        while (candidates > 0 && last_stack->frames[candidates - 1].sp < at.sp)
            candidates--;
        uint32_t index = candidates - 1;
        if (candidates > 0 && last_stack->frames[index].sp == at.sp &&
            last_stack->frames[index].return_place == at.return_place &&
            last_stack->frames[index].address == at.address &&
            candidates + count <= LAST_STACK_FRAMES) {
            if (matches_last_stack(last_stack, &index, &at)) {
                *walk = extend_last_stack(last_stack, candidates, count);
                return true;
            }
            candidates = index;
        }
        rule = find_rule(at.address, unloads);
        last_stack->fresh[count] = (CachedFrame){
            at.address, at.sp, at.return_place, rule.kind == RULE_FROM_FP ? at.fp : 0, at.fp_place};
    }
    return false;
}

StackHash walk_hash(const StartFrame *start_frame, uint64_t seed, LastStack *last_stack)
{
    const uint64_t unloads = LOAD(&cache.unloads);
    seed = (seed + unloads) * GOLDEN;
    if (last_stack != NULL && last_stack->seed != seed) {
        last_stack->seed = seed;
        last_stack->depth = 0;
    }
    StackHash walk;
    if (last_stack != NULL && walk_with_cache(start_frame, last_stack, unloads, &walk))
        return walk;
    return walk_fully(start_frame, &(StackHasher){{~seed}});
}

void walk_visit(const StartFrame *start_frame, FrameVisitor visit, void *user)
{
    walk_fully(start_frame, &(StackHasher){.visit = visit, .user = user});
}
