#include "calls.h"

#include <poll.h>

#include "call_reader.h"
#include "drilltop/base/lock.h"
#include "drilltop/preload/call_tree.h"
#include "profile.h"

#define PAUSE_MS 50
/* A script or a loader may be slow to get to instrumented code. */
#define WARN_AFTER_NS (3 * NS_PER_S)

struct Calls {
    GThread *thread; /* takes in new processes at once, and notes when each has ended */
    _Atomic bool stopping;

    GMutex lock; /* for all below */
    CallsContext context;
    uint64_t start_ns;
    bool any_attached;
    uint64_t polled_ns; /* when all processes were last read; 0 before the first time */
};

Calls *calls_new(Registry *registry, const char *program, char ***environment, GError **error)
{
    const PreloadOptions options = {"calls", CALLS_VARIABLE, sizeof(CallsArea), registry};
    PreloadServer *server = server_new(&options, program, environment, error);
    if (server == NULL)
        return NULL;
    Calls *calls = g_new0(Calls, 1);
    g_mutex_init(&calls->lock);
    calls->context.server = server;
    return calls;
}

static void remove_client(Calls *calls, PreloadClient *client)
{
    g_clear_pointer(&client->user, call_reader_free);
    server_remove_client(calls->context.server, client);
}

/* Reads the clients that have ended, and with `all` the others too. */
static void read_clients(Calls *calls, uint64_t now_ns, bool all)
{
    server_update(calls->context.server, calls->context.frames->sink);
    PreloadClient *client;
    for (uint32_t i = 0; (client = server_client(calls->context.server, i)) != NULL;) {
        calls->any_attached = true;
        if (client->user == NULL)
            client->user = call_reader_new(&calls->context, client);
        if (all || client->state != CLIENT_RUNS)
            call_reader_read(client->user, now_ns);
        if (client->state == CLIENT_RUNS)
            i++;
        else
            remove_client(calls, client);
    }
    frames_advance(calls->context.frames, calls->polled_ns);
}

static void *run(void *user)
{
    Calls *calls = user;
    struct pollfd changes = {calls->context.server->epoll_fd, POLLIN, 0};
    while (!calls->stopping) {
        if (poll(&changes, 1, PAUSE_MS) <= 0)
            continue;
        LOCK_SCOPE(&calls->lock);
        read_clients(calls, clock_now_ns(), false);
    }
    return NULL;
}

void calls_start(Calls *calls, Writer *writer, Namer *namer)
{
    calls->context.frames = frames_new(writer, namer, FRAMES_AT_ENTRY);
    calls->start_ns = clock_now_ns();
    calls->thread = g_thread_new("drilltop-calls", run, calls);
}

static void warn_if_uninstrumented(const Calls *calls)
{
    if (calls->any_attached && !calls->context.has_profiles)
        sink_warn(
            calls->context.frames->sink,
            "--calls has seen no instrumented function. Compile the program with "
            "-finstrument-functions, and without a __cyg_profile_func_enter of its own; or use "
            "--count FUNCTION, which needs no rebuilding.");
}

void calls_poll(TimeRange interval, GArray *readings, void *user)
{
    Calls *calls = user;
    LOCK_SCOPE(&calls->lock);
    calls->polled_ns = interval.to_ns;
    read_clients(calls, interval.to_ns, true);
    if (interval.to_ns > calls->start_ns + WARN_AFTER_NS)
        warn_if_uninstrumented(calls);
    const double rate = (double)calls->context.calls * NS_PER_S / (double)range_length_ns(interval);
    calls->context.calls = 0;
    if (calls->context.has_profiles)
        g_array_append_vals(readings, &(Reading){&METRIC_CALL_RATE, rate}, 1);
}

void calls_free(Calls *calls)
{
    calls->stopping = true;
    if (calls->thread != NULL)
        g_thread_join(calls->thread);
    if (calls->polled_ns != 0 &&
        server_check_attached(calls->context.server, calls->context.frames->sink))
        warn_if_uninstrumented(calls);
    for (PreloadClient *client; (client = server_client(calls->context.server, 0)) != NULL;)
        remove_client(calls, client);
    server_free(calls->context.server);
    g_clear_pointer(&calls->context.frames, frames_free);
    g_mutex_clear(&calls->lock);
    g_free(calls);
}
