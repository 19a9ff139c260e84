/* The interfaces of drilltop's own network namespace. */
#include <math.h>
#include <string.h>

#include "../common/counter.h"
#include "../common/source.h"
#include "../devices/interface.h"

#define PATH "/proc/net/dev"
#define MAX_PACKETS_PER_S 1e9
/* An interface can join or leave a bond or a bridge at any time. */
#define KIND_PERIOD_NS (5 * NS_PER_S)

/* The columns after the name. */
enum {
    RX_BYTES,
    RX_PACKETS,
    RX_ERRORS,
    RX_DROPS,
    TX_BYTES = 8,
    TX_PACKETS,
    TX_ERRORS,
    TX_DROPS,
    COLUMNS,
};

static const MetricTemplate total_template = {"net.traffic", "Network traffic", "cpu",
                                              UNIT_BYTES_PER_SECOND, 0};
static const MetricTemplate templates[] = {
    {"net.*.rx", "* received", "cpu", UNIT_BYTES_PER_SECOND, 0},
    {"net.*.tx", "* sent", "cpu", UNIT_BYTES_PER_SECOND, 0},
    {"net.*.packets", "* packets", "cpu", UNIT_PER_SECOND, 0},
    {"net.*.drops", "* drops", "cpu", UNIT_PER_SECOND, 0},
    {"net.*.errors", "* errors", "cpu", UNIT_PER_SECOND, 0},
};

typedef struct {
    Device device;
    InterfaceKind kind;
    uint64_t kind_ns; /* when that was found */
    KernelCounter counters[COLUMNS];
} Interface;

typedef struct {
    bool has_hardware; /* at the last poll */
} Net;

/* The sum over the outermost kind of interface that was seen so far. */
typedef struct {
    InterfaceKind kind;
    double bytes_per_s;
} Traffic;

static void add_interface(Net *net, const char *name, const uint64_t *columns, Traffic *traffic,
                          SourceContext *context)
{
    Interface *interface = source_device(context, name, sizeof(Interface));
    double rates[COLUMNS];
    bool used = false;
    for (size_t i = 0; i < COLUMNS; i++) {
        const double max_per_s =
            i == RX_BYTES || i == TX_BYTES ? COUNTER_MAX_BYTES : MAX_PACKETS_PER_S;
        rates[i] = counter_rate(&interface->counters[i], columns[i], context->now_ns, max_per_s);
        used |= columns[i] != 0;
    }
    if (interface->device.metrics == NULL) {
        if (!used)
            return;
        interface->device.metrics =
            source_make_metrics(context, templates, G_N_ELEMENTS(templates), name);
    }

    const double values[G_N_ELEMENTS(templates)] = {
        rates[RX_BYTES],
        rates[TX_BYTES],
        rates[RX_PACKETS] + rates[TX_PACKETS],
        rates[RX_DROPS] + rates[TX_DROPS],
        rates[RX_ERRORS] + rates[TX_ERRORS],
    };
    source_add(context, interface->device.metrics, values, G_N_ELEMENTS(values));

    /* On a host with hardware, veths and tunnels never count in the total, so skip the recheck. */
    const bool may_count = !net->has_hardware || interface->kind == INTERFACE_HARDWARE ||
                           interface->kind == INTERFACE_LAYERED;
    if (interface->kind_ns == 0 ||
        (may_count && source_is_due(interface->kind_ns, KIND_PERIOD_NS, context->now_ns))) {
        interface->kind = interface_kind(name);
        interface->kind_ns = context->now_ns;
    }
    if (interface->kind < traffic->kind)
        *traffic = (Traffic){interface->kind, NAN};
    if (interface->kind == traffic->kind && interface->kind != INTERFACE_LOOPBACK)
        traffic->bytes_per_s =
            counter_sum(traffic->bytes_per_s, counter_sum(rates[RX_BYTES], rates[TX_BYTES]));
}

static void net_poll(SourceContext *context)
{
    Net *net = context->state;
    Traffic traffic = {INTERFACE_LOOPBACK, 0};
    for (char *line; (line = strsep(&context->text, "\n")) != NULL;) {
        line += strspn(line, " ");
        const char *name = strsep(&line, ":"); /* the kernel allows no colon in a name */
        uint64_t columns[COLUMNS];
        if (line != NULL && procfile_parse_numbers(line, columns, COLUMNS))
            add_interface(net, name, columns, &traffic, context);
        else if (line != NULL && traffic.kind == INTERFACE_LOOPBACK)
            traffic.bytes_per_s = NAN; /* with no other interface, the total is unknown */
    }
    source_forget_unseen(context);
    net->has_hardware = traffic.kind == INTERFACE_HARDWARE;
    source_add(context, context->metrics, &traffic.bytes_per_s, 1);
}

const MetricSource net_source = {net_poll, &total_template, 1, PATH, sizeof(Net)};
