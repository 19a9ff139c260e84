/*
 * The library behind --calls. It implements the two hooks that -finstrument-functions calls. Each
 * updates the thread's shadow stack (shadow.h), and the counts and times in its call tree (tree.h).
 *
 * A signal handler may interrupt a hook, run the hooks itself, and never return. So they hold no
 * lock and set no flag.
 */
#include "hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "../redirect.h"
#include "shadow.h"
#include "tree.h"

typedef void (*Hook)(void *function, void *return_address);

typedef struct {
    ThreadTree tree;
    uint32_t generation; /* the connection's, when the tree was claimed */
    ShadowStack shadow;
} ThreadCalls;

static THREAD_LOCAL ThreadCalls caller;

/* Global, because the hooks take no context. */
static struct {
    pthread_once_t once;
    _Atomic bool ready;
    Connection *connection;
    pthread_key_t thread_end;
    Hook next_enter; /* libc's do nothing, but a program may bring a library of its own */
    Hook next_exit;
    int (*read_clock)(clockid_t, struct timespec *); /* never an instrumented one of the program */
} process = {PTHREAD_ONCE_INIT};

/* Charges the time since the last switch to node `ran`, and makes `next` the current node. */
static inline void switch_to(uint32_t ran, uint32_t next)
{
    CallsThread *thread = caller.tree.thread;
    struct timespec now;
    process.read_clock(CLOCK_MONOTONIC, &now);
    const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    const uint64_t before_ns = atomic_load_explicit(&thread->switched_ns, memory_order_relaxed);
    if (now_ns > before_ns) {
        _Atomic uint64_t *self_ns = &caller.tree.area->nodes[ran].self_ns;
        atomic_store_explicit(&thread->switched_ns, now_ns, memory_order_relaxed);
        atomic_store_explicit(
            self_ns, atomic_load_explicit(self_ns, memory_order_relaxed) + now_ns - before_ns,
            memory_order_release);
    }
    atomic_store_explicit(&thread->current, next, memory_order_release);
}

static uint32_t node_at(uint32_t depth)
{
    return caller.shadow.items[depth].node;
}

static bool has_tree(void)
{
    return caller.generation != 0 && caller.generation == process.connection->generation;
}

static void end_thread(void *unused)
{
    (void)unused;
    const Guard guard = guard_enter();
    if (has_tree()) {
        switch_to(node_at(caller.shadow.depth), node_at(0));
        tree_release(&caller.tree);
    }
    shadow_free(&caller.shadow);
    caller.generation = 0;
    guard_leave(guard);
}

static void open_process(void)
{
    *(void **)&process.next_enter = dlsym(RTLD_NEXT, "__cyg_profile_func_enter");
    *(void **)&process.next_exit = dlsym(RTLD_NEXT, "__cyg_profile_func_exit");
    *(void **)&process.read_clock = dlsym(RTLD_NEXT, "clock_gettime");
    if (pthread_key_create(&process.thread_end, end_thread) == 0)
        process.connection = connection_open(CALLS_VARIABLE, sizeof(CallsArea), TREE_SCRATCH_BYTES);
    jumps_set_up();
    redirect_start();
    process.ready = true;
}

/* Other libraries' constructors come first, and may be instrumented. */
__attribute__((constructor)) static void set_up(void)
{
    const Guard guard = guard_enter();
    pthread_once(&process.once, open_process);
    guard_leave(guard);
}

/* At a limit, outer callers are dropped, but the count stays with the right caller and callee. */
static uint32_t find_node(uint32_t depth, uintptr_t function)
{
    const ThreadTree *tree = &caller.tree;
    const uintptr_t above = caller.shadow.items[depth].function;
    uint32_t parent = node_at(depth);
    if (depth > CALLS_MAX_DEPTH) {
        if ((tree->area->limits & CALLS_FOLDED) == 0)
            atomic_fetch_or(&tree->area->limits, CALLS_FOLDED);
        parent = tree_child(tree, node_at(CALLS_MAX_DEPTH), above, CALLS_MAX_CONTEXTS);
    }
    const uint32_t node = tree_child(tree, parent, function, CALLS_MAX_CONTEXTS);
    if (node != 0)
        return node;
    parent = node_at(0);
    if (depth > 0) {
        const uint32_t cut = tree_child(tree, parent, CALLS_CUT, CALLS_MAX_NODES);
        parent = tree_child(tree, cut, above, CALLS_MAX_NODES);
    }
    return tree_child(tree, parent, function, CALLS_MAX_NODES);
}

/* Gives this thread a tree. After a fork, it adds the inherited stack without counting calls. */
static bool attach_thread(SharedHeader *shared)
{
    ShadowStack *shadow = &caller.shadow;
    const Guard guard = guard_enter();
    const bool joined = shadow->items != NULL || shadow_grow(shadow);
    if (joined) {
        caller.tree = tree_claim(process.connection, shared);
        caller.generation = process.connection->generation;
        shadow->items[0].node = caller.tree.thread->root;
        for (uint32_t depth = 0; depth < shadow->depth; depth++)
            shadow->items[depth + 1].node = find_node(depth, shadow->items[depth + 1].function);
        caller.tree.thread->current = node_at(shadow->depth);
        pthread_setspecific(process.thread_end, &caller);
    } else {
        ((CallsArea *)shared->body)->lost_calls++;
    }
    guard_leave(guard);
    return joined;
}

static inline bool is_recording(void)
{
    if (guard_active)
        return false;
    if (!process.ready)
        set_up();
    SharedHeader *shared =
        process.connection != NULL ? connection_shared(process.connection) : NULL;
    return shared != NULL && (has_tree() || attach_thread(shared));
}

static bool make_room(void)
{
    const Guard guard = guard_enter();
    const bool grown = shadow_grow(&caller.shadow);
    guard_leave(guard);
    return grown;
}

static inline __attribute__((always_inline)) void enter(Activation *entering)
{
    ShadowStack *shadow = &caller.shadow;
    const uint32_t depth = shadow_find_caller(shadow, entering);
    const bool fits = depth + 1 < shadow->capacity || make_room();
    entering->node = fits ? find_node(depth, entering->function) : 0;
    CallsArea *area = caller.tree.area;
    atomic_fetch_add_explicit(entering->node != 0 ? &area->nodes[entering->node].calls
                                                  : &area->lost_calls,
                              1, memory_order_release);
    if (!fits)
        return;
    shadow->jumped = false;
    /* Written twice, because a signal handler that runs before `depth` is stored overwrites it. */
    shadow->items[depth + 1] = *entering;
    atomic_signal_fence(memory_order_seq_cst);
    shadow->depth = depth + 1;
    atomic_signal_fence(memory_order_seq_cst);
    shadow->items[depth + 1] = *entering;
    switch_to(node_at(depth), entering->node);
}

static inline __attribute__((always_inline)) void leave(const Activation *leaving)
{
    uint32_t running;
    const uint32_t depth = shadow_find_exit(&caller.shadow, leaving, &running);
    const uint32_t ran = node_at(running);
    atomic_signal_fence(memory_order_seq_cst);
    caller.shadow.depth = depth;
    caller.shadow.jumped = false;
    switch_to(ran, node_at(depth));
}

#define ACTIVATION(function, return_address)                           \
    (&(Activation){(uintptr_t)(function), (uintptr_t)(return_address), \
                   (uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()})

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's names */
EXPORTED void __cyg_profile_func_enter(void *function, void *return_address);
EXPORTED void __cyg_profile_func_exit(void *function, void *return_address);

void __cyg_profile_func_enter(void *function, void *return_address)
{
    if (is_recording())
        enter(ACTIVATION(function, return_address));
    if (process.next_enter != NULL)
        process.next_enter(function, return_address);
}

void __cyg_profile_func_exit(void *function, void *return_address)
{
    if (is_recording())
        leave(ACTIVATION(function, return_address));
    if (process.next_exit != NULL)
        process.next_exit(function, return_address);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* libc's hooks do nothing, so their wrappers need not call them. */
__attribute__((noinline)) static void *note_plugin_call(Activation *activation, bool entering)
{
    if (is_recording() && entering)
        enter(activation);
    else if (is_recording())
        leave(activation);
    return NULL;
}

#define ENTER_PLUGIN(real, function, from, unused) \
    ((void)(unused), note_plugin_call(ACTIVATION(function, from), true))
#define LEAVE_PLUGIN(real, function, from, unused) \
    ((void)(unused), note_plugin_call(ACTIVATION(function, from), false))

/* clang-format off */
REDIRECT(__cyg_profile_func_enter, ENTER_PLUGIN)
REDIRECT(__cyg_profile_func_exit, LEAVE_PLUGIN)
/* clang-format on */

/* The jump's target is known only at the next hook. Until then no function is charged. */
void hooks_note_jump(void)
{
    if (caller.generation == 0 || !is_recording())
        return;
    switch_to(node_at(caller.shadow.depth), node_at(0));
    caller.shadow.jumped = true;
}

void hooks_note_catch(uintptr_t stack_pointer)
{
    if (caller.generation == 0 || !is_recording())
        return;
    const uint32_t ran = node_at(caller.shadow.depth);
    caller.shadow.depth = shadow_find_live(&caller.shadow, stack_pointer);
    switch_to(ran, node_at(caller.shadow.depth));
}

/* Wrapped only to learn that the loader has mapped a library: see redirect_note_calloc(). */
EXPORTED void *calloc(size_t nmemb, size_t size)
{
    static void *(*_Atomic next)(size_t, size_t);
    if (next == NULL)
        next = (void *(*)(size_t, size_t))dlsym(RTLD_NEXT, "calloc");
    redirect_note_calloc(__builtin_return_address(0));
    return next(nmemb, size);
}

EXPORTED int dlclose(void *handle)
{
    int (*next)(void *);
    *(void **)&next = dlsym(RTLD_NEXT, "dlclose");
    const int result = next(handle);
    if (process.connection != NULL)
        modules_forget(process.connection);
    tree_unloads++;
    return result;
}
