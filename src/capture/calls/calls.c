#include "calls.h"

#include <poll.h>

#include "contexts.h"
#include "drilltop/base/lock.h"
#include "drilltop/preload/call_tree.h"
#include "profile.h"

#define PAUSE_MS 50
/* A script or a loader may be slow to get to instrumented code. */
#define PATIENCE_NS (3 * NS_PER_S)

struct Calls {
    GThread *thread; /* takes in new processes at once, and notes when each has ended */
    _Atomic bool stopping;

    GMutex lock; /* for all below */
    CallBooks books;
    uint64_t start_ns;
    bool attended;
    uint64_t polled_ns; /* when all processes were last read; 0 before the first time */
};

Calls *calls_new(Registry *registry, const char *program, char ***environment, GError **error)
{
    const HostOptions options = {"calls", CALLS_VARIABLE, sizeof(CallsArea), registry};
    Host *host = host_new(&options, program, environment, error);
    if (host == NULL)
        return NULL;
    Calls *calls = g_new0(Calls, 1);
    g_mutex_init(&calls->lock);
    calls->books.host = host;
    return calls;
}

static void dismiss(Calls *calls, Guest *guest)
{
    g_clear_pointer(&guest->user, contexts_free);
    host_dismiss(calls->books.host, guest);
}

/* Reads the clients that have ended, and with `all` the others too. */
static void read_guests(Calls *calls, uint64_t now_ns, bool all)
{
    host_update(calls->books.host, calls->books.frames->sink);
    Guest *guest;
    for (uint32_t i = 0; (guest = host_guest(calls->books.host, i)) != NULL;) {
        calls->attended = true;
        if (guest->user == NULL)
            guest->user = contexts_new(&calls->books, guest);
        if (all || guest->fate != GUEST_RUNS)
            contexts_read(guest->user, now_ns);
        if (guest->fate == GUEST_RUNS)
            i++;
        else
            dismiss(calls, guest);
    }
    frames_advance(calls->books.frames, calls->polled_ns);
}

static void *run(void *user)
{
    Calls *calls = user;
    struct pollfd news = {calls->books.host->epoll_fd, POLLIN, 0};
    while (!calls->stopping) {
        if (poll(&news, 1, PAUSE_MS) <= 0)
            continue;
        LOCK_SCOPE(&calls->lock);
        read_guests(calls, clock_now_ns(), false);
    }
    return NULL;
}

void calls_start(Calls *calls, Writer *writer, Namer *namer)
{
    calls->books.frames = frames_new(writer, namer, FRAMES_AT_ENTRY);
    calls->start_ns = clock_now_ns();
    calls->thread = g_thread_new("drilltop-calls", run, calls);
}

static void say_if_uninstrumented(const Calls *calls)
{
    if (calls->attended && !calls->books.has_profiles)
        sink_warn(
            calls->books.frames->sink,
            "--calls has seen no instrumented function. Compile the program with "
            "-finstrument-functions, and without a __cyg_profile_func_enter of its own; or use "
            "--count FUNCTION, which needs no rebuilding.");
}

void calls_poll(TimeRange interval, GArray *readings, void *user)
{
    Calls *calls = user;
    LOCK_SCOPE(&calls->lock);
    calls->polled_ns = interval.to_ns;
    read_guests(calls, interval.to_ns, true);
    if (interval.to_ns > calls->start_ns + PATIENCE_NS)
        say_if_uninstrumented(calls);
    const double rate = (double)calls->books.calls * NS_PER_S / (double)range_length_ns(interval);
    calls->books.calls = 0;
    if (calls->books.has_profiles)
        g_array_append_vals(readings, &(Reading){&METRIC_CALL_RATE, rate}, 1);
}

void calls_free(Calls *calls)
{
    calls->stopping = true;
    if (calls->thread != NULL)
        g_thread_join(calls->thread);
    if (calls->polled_ns != 0 &&
        host_check_attendance(calls->books.host, calls->books.frames->sink))
        say_if_uninstrumented(calls);
    for (Guest *guest; (guest = host_guest(calls->books.host, 0)) != NULL;)
        dismiss(calls, guest);
    host_free(calls->books.host);
    g_clear_pointer(&calls->books.frames, frames_free);
    g_mutex_clear(&calls->lock);
    g_free(calls);
}
