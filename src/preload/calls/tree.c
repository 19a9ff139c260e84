#include "tree.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

THREAD_LOCAL bool guard_active;
_Atomic uint32_t tree_unloads;

Guard guard_enter(void)
{
    /* A sandbox may answer a system call with SIGSYS, which kills if it is blocked. */
    const uint64_t all = ~(UINT64_C(1) << (SIGSYS - 1));
    Guard guard = {.errnum = errno, .nested = guard_active};
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &guard.signals, sizeof all);
    guard_active = true;
    return guard;
}

void guard_leave(Guard guard)
{
    guard_active = guard.nested;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &guard.signals, NULL, sizeof guard.signals);
    errno = guard.errnum;
}

/* The next index below the limit, or 0. */
static uint32_t take_index(_Atomic uint32_t *last, uint32_t limit)
{
    for (uint32_t index = atomic_load(last); index + 1 < limit;)
        if (atomic_compare_exchange_weak(last, &index, index + 1))
            return index + 1;
    return 0;
}

static uint32_t reuse_thread(CallsArea *area, CallsThreadPhase phase)
{
    for (uint32_t index = atomic_load(&area->last_thread); index > 0; index--) {
        uint32_t state = atomic_load(&area->threads[index].state);
        if (state % CALLS_THREAD_PHASES == phase &&
            atomic_compare_exchange_strong(&area->threads[index].state, &state,
                                           state - phase + CALLS_THREAD_PHASES))
            return index;
    }
    return 0;
}

ThreadTree tree_claim(Connection *connection, SharedHeader *shared)
{
    CallsArea *area = (CallsArea *)shared->body;
    uint32_t index = reuse_thread(area, CALLS_THREAD_READ);
    /* When nodes run short, reuse an ended thread's tree even if it is unread, merging the two. */
    if (index == 0 && area->last_node < CALLS_MAX_CONTEXTS / 2)
        index = take_index(&area->last_thread, CALLS_MAX_THREADS);
    if (index == 0 && (index = reuse_thread(area, CALLS_THREAD_ENDED)) != 0)
        atomic_fetch_or(&area->limits, CALLS_THREADS_MERGED);
    if (index == 0)
        index = take_index(&area->last_thread, CALLS_MAX_THREADS);

    CallsThread *thread = &area->threads[index];
    if (index != 0 && thread->root == 0) {
        thread->root = take_index(&area->last_node, CALLS_MAX_NODES);
        area->nodes[thread->root].thread = index;
    }
    thread->tid = current_thread_id();
    current_thread_name(thread->name);
    thread->switched_ns = thread->start_ns = monotonic_now_ns();
    thread->current = thread->root;
    thread->state++;
    return (ThreadTree){connection, area, thread};
}

void tree_release(const ThreadTree *tree)
{
    current_thread_name(tree->thread->name);
    tree->thread->state++;
}

static uint64_t code_of(const ThreadTree *tree, uintptr_t function)
{
    return function == CALLS_CUT ? CALLS_CUT : modules_encode_address(tree->connection, function);
}

/* After a dlclose, another file may lie at the address. */
static bool is_current(const ThreadTree *tree, CallsNode *node)
{
    const uint32_t unloads = tree_unloads;
    if (node->unloads == unloads)
        return true;
    const Guard guard = guard_enter();
    if (code_of(tree, node->address) == node->code)
        node->unloads = unloads;
    guard_leave(guard);
    return node->unloads == unloads;
}

/* A signal handler may have added the same one just before, which does no harm. */
static uint32_t add_node(const ThreadTree *tree, _Atomic uint32_t *bucket, uint32_t parent,
                         uintptr_t function, uint32_t limit)
{
    const uint32_t index = take_index(&tree->area->last_node, limit);
    if (index == 0)
        return 0;
    const Guard guard = guard_enter();
    CallsNode *node = &tree->area->nodes[index];
    node->unloads = tree_unloads;
    node->code = code_of(tree, function);
    node->parent = parent;
    node->thread = (uint32_t)(tree->thread - tree->area->threads);
    node->address = function;
    while (!atomic_compare_exchange_weak(bucket, &node->next, index))
        continue;
    guard_leave(guard);
    return index;
}

uint32_t tree_search(const ThreadTree *tree, uint32_t parent, uintptr_t function, uint32_t limit)
{
    if (parent == 0)
        return 0;
    CallsNode *nodes = tree->area->nodes;
    const uint64_t hash = (function ^ (uint64_t)parent << 32) * UINT64_C(0x9e3779b97f4a7c15);
    _Atomic uint32_t *bucket =
        (_Atomic uint32_t *)tree->connection->scratch + (hash >> (64 - TREE_BUCKET_BITS));
    uint32_t index = atomic_load(bucket);
    while (index != 0 && (nodes[index].address != function || nodes[index].parent != parent ||
                          !is_current(tree, &nodes[index])))
        index = nodes[index].next;
    if (index == 0)
        index = add_node(tree, bucket, parent, function, limit);
    atomic_store_explicit(&nodes[parent].last_child, index, memory_order_relaxed);
    return index;
}
