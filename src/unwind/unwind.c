#include "drilltop/unwind/unwind.h"

#include "frame.h"
#include "rule_cache.h"

#include <linux/perf_event.h>

/* How far into a function without CFI a leaf can be for its caller to be checked. */
#define MAX_LEAF_BYTES 2048

#define CALL_SITE_SLOTS 251

/* The function that a call is known to go to; empty where that cannot be told. */
typedef struct {
    uint64_t serial;
    uint64_t address;
    AddressRange called;
} CallSite;

struct Unwinder {
    Spaces *spaces;
    UnwindMachine machine;
    uint64_t register_mask;
    RuleCache *rules;
    Image *kernel;
    CallSite call_sites[CALL_SITE_SLOTS];
    Location locations[STACK_MAX_DEPTH];
    uint32_t depth;
};

/* One context's part of the kernel's callchain, leaf first. */
typedef struct {
    const uint64_t *addresses;
    size_t length;
} Callchain;

/* The state while the user frames of one sample are unwound. */
typedef struct {
    Unwinder *unwinder;
    const Arch *arch;
    Space *space;
    StackCopy copy;
    Callchain chain;
    uint64_t first_pointer; /* where the kernel began its chain */
    FrameState frame;
    ImageAddress place;
    uint64_t displacement; /* from run-time addresses to those of the place's image */
    bool has_gap;          /* frames may have been skipped */
    bool lacks_pointer;    /* the frame pointer was not sampled */
    bool spans_gaps;       /* follow the callchain even past a gap */
} StackWalk;

static const Arch *arch_of(UnwindMachine machine)
{
    return machine == UNWIND_ARM64 ? &arch_arm64 : &arch_x86_64;
}

uint64_t unwind_register_mask(UnwindMachine machine)
{
    const Arch *arch = arch_of(machine);
    uint64_t mask = UINT64_C(1) << arch->perf_pc;
    for (size_t i = 0; i < arch->register_count; i++)
        mask |= UINT64_C(1) << arch->perf_registers[i];
    return mask;
}

Unwinder *unwinder_new(Spaces *spaces, UnwindMachine machine, uint64_t register_mask)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->spaces = spaces;
    unwinder->machine = machine;
    unwinder->register_mask = register_mask;
    unwinder->rules = rule_cache_new(spaces_search(spaces));
    unwinder->kernel = image_new(MODULE_KERNEL);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    if (unwinder == NULL)
        return;
    rule_cache_free(unwinder->rules);
    image_unref(unwinder->kernel);
    g_free(unwinder);
}

static bool push(Unwinder *unwinder, Image *image, uint64_t address)
{
    if (unwinder->depth == STACK_MAX_DEPTH)
        return false;
    unwinder->locations[unwinder->depth++] = (Location){image_module(image), address};
    return true;
}

static Callchain chain_of(const UnwindSample *sample, uint64_t context)
{
    size_t at = 0;
    while (at < sample->callchain_length && sample->callchain[at] != context)
        at++;
    if (at++ == sample->callchain_length)
        return (Callchain){0};
    Callchain chain = {sample->callchain + at, 0};
    while (at + chain.length < sample->callchain_length &&
           chain.addresses[chain.length] < (uint64_t)PERF_CONTEXT_MAX)
        chain.length++;
    return chain;
}

static bool is_mapped(ImageAddress place)
{
    return place.mapping.end != 0;
}

/* A caller is usually in the same mapping as its callee. In JIT code the image may still differ. */
static inline ImageAddress place_of(const StackWalk *walk, uint64_t address)
{
    ImageAddress place = walk->place;
    if (!address_range_holds(place.mapping, address) ||
        image_module(place.image)->kind == MODULE_JIT)
        return space_locate(walk->space, address);
    place.address = address + walk->displacement;
    return place;
}

/* Finds the frame's image, removing any arm64 pointer signature. False if it is unmapped. */
static bool locate(const StackWalk *walk, FrameState *frame, ImageAddress *place)
{
    const uint64_t back = !frame->is_exact;
    const uint8_t *bits = walk->arch->address_bits;
    if (frame->is_exact || *bits == 0) {
        *place = place_of(walk, frame->pc - back);
        return is_mapped(*place);
    }
    for (; *bits != 0; bits++) {
        const uint64_t pc = frame->pc & ((UINT64_C(1) << *bits) - 1);
        *place = place_of(walk, pc - back);
        if (is_mapped(*place)) {
            frame->pc = pc;
            return true;
        }
    }
    return false;
}

/* Adds the current frame to the stack and gives its rule; NULL where it cannot be a caller. */
static const Rule *enter(StackWalk *walk)
{
    if (!locate(walk, &walk->frame, &walk->place) && !walk->frame.is_exact)
        return NULL;
    walk->displacement = walk->place.address - (walk->frame.pc - !walk->frame.is_exact);
    const CodeSite site = {walk->place.image, walk->place.address, walk->frame.is_exact};
    const Rule *rule = rule_cache_find(walk->unwinder->rules, walk->arch, site);
    const bool name_next = rule->is_never_called && !site.is_exact;
    return push(walk->unwinder, site.image, site.address + name_next) ? rule : NULL;
}

static bool is_root(const StackWalk *walk, const Rule *rule)
{
    uint64_t value;
    return rule->kind == RULE_ROOT ||
           (frame_get(&walk->frame, rule->root_if_zero, &value) && value == 0);
}

/* Follows the callchain from `index`, while each frame is known to have a frame record. */
static bool follow_chain(StackWalk *walk, size_t index)
{
    for (; index < walk->chain.length; index++) {
        walk->frame.pc = walk->chain.addresses[index];
        walk->frame.is_exact = index == 0;
        const Rule *rule = enter(walk);
        if (rule == NULL || rule->kind == RULE_ROOT)
            return rule != NULL;
        if (rule->kind == RULE_STEP && !rule->has_record) {
            walk->has_gap = true;
            if (!walk->spans_gaps)
                return false;
        }
    }
    return false;
}

/*
 * Continues with the kernel's callchain where the stack copy ends. That is right only if the frame
 * records that the kernel followed, read again from the copy, lead to this frame's record.
 */
static bool join_chain(StackWalk *walk, const Rule *rule)
{
    if (!frame_owns_record(&walk->frame, walk->arch, rule))
        return false;
    const uint64_t wanted = walk->frame.registers[walk->arch->frame_pointer];
    uint64_t pointer = walk->first_pointer;
    for (size_t index = 1; index < walk->chain.length; index++) {
        if (pointer == wanted)
            return follow_chain(walk, index);
        if (!stack_copy_load(&walk->copy, pointer, &pointer))
            break;
    }
    return false;
}

/* The target of the direct call that a caller's address lies in, or 0. */
static uint64_t call_target(const StackWalk *walk, ImageAddress caller)
{
    uint8_t code[8];
    const uint64_t end = caller.address + 1;
    if (image_machine(caller.image) != walk->arch->machine ||
        image_read(caller.image, end - sizeof code, code, sizeof code) != sizeof code)
        return 0;
    return walk->arch->call_target(code + sizeof code, end);
}

/*
 * A call made by the leaf itself would have left the link register pointing into the leaf. So a
 * link register that points into another image is the leaf's return address. This says whether the
 * current frame record lacks it, and so would skip the caller.
 */
static bool is_unsaved_link(const StackWalk *walk, const FrameState *linked)
{
    FrameState recorded = walk->frame;
    ImageAddress place;
    return walk->arch->link_register != NO_REGISTER &&
           frame_step_by_pointer(&recorded, walk->arch, &walk->copy) &&
           locate(walk, &recorded, &place) && recorded.pc != linked->pc;
}

/*
 * A leaf may have no record, and the frame pointer would then skip its caller. That is so if the
 * would-be return address follows a call to just before the leaf, with no prologue in between.
 */
static bool step_from_frameless(StackWalk *walk)
{
    const ImageAddress leaf = walk->place;
    const Rule rule = rule_frameless(walk->arch, 0);
    FrameState caller = walk->frame;
    ImageAddress place;
    if (!frame_step(&caller, walk->arch, &rule, &walk->copy) || !locate(walk, &caller, &place))
        return false;
    if (place.image != leaf.image) {
        if (!is_unsaved_link(walk, &caller))
            return false;
        walk->frame = caller;
        walk->frame.known &= UINT64_C(1) << walk->arch->frame_pointer;
        return true;
    }
    uint8_t code[MAX_LEAF_BYTES];
    const uint64_t start = call_target(walk, place);
    const uint64_t size_bytes = leaf.address - start;
    if (start == 0 || size_bytes > sizeof code ||
        image_read(leaf.image, start, code, size_bytes) != size_bytes ||
        walk->arch->builds_record(code, size_bytes))
        return false;
    walk->frame = caller;
    return true;
}

/* Whether the candidate calls the current function or, for an indirect call, has a frame record. */
static bool is_likely_caller(const StackWalk *walk, FrameState *caller)
{
    ImageAddress place;
    if (!locate(walk, caller, &place))
        return false;
    const uint64_t target = call_target(walk, place);
    if (target != 0 && !image_is_stub(place.image, target)) {
        AddressRange called = {0};
        image_function_range(place.image, target, &called);
        return place.image == walk->place.image && address_range_holds(called, walk->place.address);
    }
    FrameState outer = *caller;
    return frame_step_by_pointer(&outer, walk->arch, &walk->copy) && locate(walk, &outer, &place);
}

/*
 * Without a frame pointer, scans up the stack for the first frame record that gives a likely
 * caller.
 */
static bool step_by_search(StackWalk *walk, const Rule *rule)
{
    const Arch *arch = walk->arch;
    uint64_t at;
    if (frame_get(&walk->frame, arch->frame_pointer, &at) ||
        !frame_get(&walk->frame, arch->stack_pointer, &at))
        return false;
    for (; at - walk->copy.start < walk->copy.size_bytes; at += arch->word_bytes) {
        FrameState caller = walk->frame;
        frame_set(&caller, arch->frame_pointer, at);
        const bool stepped = rule->kind == RULE_STEP
                                 ? frame_step(&caller, arch, rule, &walk->copy)
                                 : frame_step_by_pointer(&caller, arch, &walk->copy);
        if (stepped && is_likely_caller(walk, &caller)) {
            walk->frame = caller;
            return true;
        }
    }
    return false;
}

static bool step(StackWalk *walk, const Rule *rule)
{
    if (rule->kind == RULE_STEP)
        return frame_step(&walk->frame, walk->arch, rule, &walk->copy);
    return (walk->frame.is_exact && step_from_frameless(walk)) ||
           frame_step_by_pointer(&walk->frame, walk->arch, &walk->copy);
}

/*
 * Code that keeps no record leaves the frame pointer at an outer function's. That shows when the
 * caller found through it called some other function than the one that we came from.
 */
static bool skipped_frames(const StackWalk *walk, ImageAddress callee)
{
    const ImageAddress caller = walk->place;
    const uint64_t serial = image_module(caller.image)->serial;
    CallSite *site = &walk->unwinder->call_sites[caller.address % CALL_SITE_SLOTS];
    if (site->serial != serial || site->address != caller.address) {
        *site = (CallSite){.serial = serial, .address = caller.address};
        const uint64_t target = call_target(walk, caller);
        if (target != 0 && !image_is_stub(caller.image, target))
            image_function_range(caller.image, target, &site->called);
    }
    return site->called.end != 0 &&
           (callee.image != caller.image || !address_range_holds(site->called, callee.address));
}

/* Says whether it reached the root, as follow_chain and join_chain do. */
static bool walk_stack(StackWalk *walk)
{
    for (bool by_pointer = false;;) {
        const ImageAddress callee = walk->place;
        const Rule *rule = enter(walk);
        if (rule == NULL || !is_mapped(walk->place))
            return false;
        if (by_pointer && rule->kind != RULE_FRAME_POINTER && skipped_frames(walk, callee))
            walk->has_gap = true;
        if (is_root(walk, rule))
            return true;
        by_pointer = rule->kind == RULE_FRAME_POINTER;
        if (!step(walk, rule) && !(walk->lacks_pointer && step_by_search(walk, rule)))
            return join_chain(walk, rule);
    }
}

static bool sampled_register(const Unwinder *unwinder, const UnwindSample *sample, uint8_t number,
                             uint64_t *value)
{
    const uint64_t bit = UINT64_C(1) << number;
    if ((unwinder->register_mask & bit) == 0)
        return false;
    *value = sample->registers[__builtin_popcountll(unwinder->register_mask & (bit - 1))];
    return true;
}

static bool load_sleeping(StackWalk *walk, const UnwindSample *sample)
{
    if (sample->sleeping_pc == 0)
        return false;
    walk->frame.pc = sample->sleeping_pc;
    walk->frame.is_exact = walk->lacks_pointer = true;
    frame_set(&walk->frame, walk->arch->stack_pointer, sample->sleeping_stack_pointer);
    walk->copy = (StackCopy){sample->sleeping_stack_pointer, sample->stack, sample->stack_bytes,
                             walk->arch->word_bytes};
    return true;
}

static bool load_registers(StackWalk *walk, const UnwindSample *sample)
{
    const Arch *arch = walk->arch;
    if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE || sample->registers == NULL ||
        !sampled_register(walk->unwinder, sample, arch->perf_pc, &walk->frame.pc))
        return false;
    for (uint8_t number = 0; number < arch->register_count; number++) {
        uint64_t value;
        if (sampled_register(walk->unwinder, sample, arch->perf_registers[number], &value))
            frame_set(&walk->frame, number, value);
    }
    walk->frame.is_exact = true;
    walk->first_pointer = walk->frame.registers[arch->frame_pointer];
    walk->copy = (StackCopy){walk->frame.registers[arch->stack_pointer], sample->stack,
                             sample->stack_bytes, arch->word_bytes};
    return true;
}

/* io_uring's workers never had a user stack, and exec and exit free theirs half way through. */
static bool has_no_user_stack(const StackWalk *walk)
{
    return walk->frame.pc == 0 ||
           (walk->copy.size_bytes == 0 && walk->arch->may_drop_stack(&walk->frame));
}

static bool unwind_user(Unwinder *unwinder, const UnwindSample *sample)
{
    const bool is_32_bit = sample->register_abi == PERF_SAMPLE_REGS_ABI_32;
    const bool in_kernel = unwinder->depth > 0;
    StackWalk walk = {
        .unwinder = unwinder,
        .arch = is_32_bit && unwinder->machine == UNWIND_X86_64 ? &arch_x86_32
                                                                : arch_of(unwinder->machine),
        .chain = chain_of(sample, (uint64_t)PERF_CONTEXT_USER),
    };
    const bool has_registers = load_registers(&walk, sample) || load_sleeping(&walk, sample);
    if (in_kernel && (has_registers ? has_no_user_stack(&walk) : walk.chain.length == 0))
        return true;
    walk.space = spaces_find(unwinder->spaces, sample->pid);
    if (has_registers && is_32_bit && walk.arch->word_bytes != 4) {
        /* 32-bit Arm has tables and frames of other kinds. */
        enter(&walk);
        return false;
    }
    if (has_registers)
        return walk_stack(&walk) && !walk.has_gap;
    if (walk.chain.length == 0)
        walk.chain = (Callchain){&sample->ip, 1};
    walk.spans_gaps = sample->as_recorded;
    return follow_chain(&walk, 0) && !walk.has_gap;
}

/*
 * For a precise event, `ip` is the instruction that caused it, while the registers are those of the
 * later interrupt.
 */
static void correct_leaf(Unwinder *unwinder, const UnwindSample *sample)
{
    const ImageAddress leaf =
        sample->in_kernel ? (ImageAddress){unwinder->kernel, sample->ip, {0}}
                          : space_locate(spaces_find(unwinder->spaces, sample->pid), sample->ip);
    unwinder->locations[0] = (Location){image_module(leaf.image), leaf.address};
}

Stack unwinder_unwind(Unwinder *unwinder, const UnwindSample *sample)
{
    unwinder->depth = 0;
    Callchain kernel = chain_of(sample, (uint64_t)PERF_CONTEXT_KERNEL);
    if (kernel.length == 0 && sample->in_kernel && sample->ip != 0)
        kernel = (Callchain){&sample->ip, 1};
    const bool has_exact_leaf = sample->as_recorded && sample->ip != 0;
    if (has_exact_leaf && !sample->in_kernel)
        kernel.length = 0;
    for (size_t i = 0; i < kernel.length; i++)
        push(unwinder, unwinder->kernel, kernel.addresses[i] - (i > 0));
    image_begin_reads();
    const bool whole = unwind_user(unwinder, sample) && kernel.length < PERF_MAX_STACK_DEPTH;
    if (has_exact_leaf)
        correct_leaf(unwinder, sample);
    image_end_reads();
    return (Stack){unwinder->locations, unwinder->depth, !whole};
}

uint64_t unwinder_stack_pointer(const Unwinder *unwinder, const uint64_t *registers)
{
    const Arch *arch = arch_of(unwinder->machine);
    uint64_t value = 0;
    if (registers != NULL)
        sampled_register(unwinder, &(UnwindSample){.registers = registers},
                         arch->perf_registers[arch->stack_pointer], &value);
    return value;
}
