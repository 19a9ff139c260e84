/* The interfaces of drilltop's own network namespace. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "../counter.h"
#include "../roster.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

#define PATH "/proc/net/dev"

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

static const MetricForm total_form = {"net.traffic", "Network traffic", "cpu",
                                      UNIT_BYTES_PER_SECOND, 0};
static const MetricForm forms[] = {
    {"net.*.rx", "* received", "cpu", UNIT_BYTES_PER_SECOND, 0},
    {"net.*.tx", "* sent", "cpu", UNIT_BYTES_PER_SECOND, 0},
    {"net.*.packets", "* packets", "cpu", UNIT_PER_SECOND, 0},
    {"net.*.drops", "* drops", "cpu", UNIT_PER_SECOND, 0},
    {"net.*.errors", "* errors", "cpu", UNIT_PER_SECOND, 0},
};

typedef struct {
    Device device;
    bool hardware;
    Counter counters[COLUMNS];
} Interface;

typedef struct {
    ProcFile *file;
    Roster *roster;
    Metric *total;
} Net;

/* Bridges, bonds and tunnels repeat the hardware's bytes. In a container they are all there is. */
typedef struct {
    bool any_hardware;
    double hardware;
    double software;
} Traffic;

static void *net_open(Sheet *sheet)
{
    ProcFile *file = procfile_open(PATH);
    if (file == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return NULL;
    }
    Net *net = g_new(Net, 1);
    *net = (Net){file, roster_new(), sheet_make_metrics(sheet, &total_form, 1, NULL)};
    return net;
}

static void net_close(void *state)
{
    Net *net = state;
    procfile_close(net->file);
    roster_free(net->roster);
    g_free(net->total);
    g_free(net);
}

static void add_interface(Interface *interface, const char *name, const uint64_t *columns,
                          Traffic *traffic, Sheet *sheet)
{
    double rates[COLUMNS];
    bool used = false;
    for (size_t i = 0; i < COLUMNS; i++) {
        rates[i] = counter_rate(&interface->counters[i], columns[i], sheet->now_ns);
        used |= columns[i] != 0;
    }
    if (interface->device.metrics == NULL) {
        if (!used)
            return;
        g_autofree char *device = g_strdup_printf("/sys/class/net/%s/device", name);
        interface->hardware = access(device, F_OK) == 0;
        interface->device.metrics = sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), name);
    }

    const double values[G_N_ELEMENTS(forms)] = {
        rates[RX_BYTES],
        rates[TX_BYTES],
        rates[RX_PACKETS] + rates[TX_PACKETS],
        rates[RX_DROPS] + rates[TX_DROPS],
        rates[RX_ERRORS] + rates[TX_ERRORS],
    };
    sheet_add(sheet, interface->device.metrics, values, G_N_ELEMENTS(values));

    traffic->any_hardware |= interface->hardware;
    if (interface->hardware)
        traffic->hardware += rates[RX_BYTES] + rates[TX_BYTES];
    else if (strcmp(name, "lo") != 0)
        traffic->software += rates[RX_BYTES] + rates[TX_BYTES];
}

static void net_poll(void *state, Sheet *sheet)
{
    Net *net = state;
    char *text = procfile_read(net->file);
    if (text == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return;
    }
    Traffic traffic = {0};
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        line += strspn(line, " ");
        const char *name = strsep(&line, ":"); /* the kernel allows no colon in a name */
        uint64_t columns[COLUMNS];
        if (line != NULL && procfile_parse_numbers(line, columns, COLUMNS))
            add_interface(roster_attend(net->roster, name, sizeof(Interface)), name, columns,
                          &traffic, sheet);
    }
    roster_sweep(net->roster);
    sheet_add(sheet, net->total, traffic.any_hardware ? &traffic.hardware : &traffic.software, 1);
}

const Source net_source = {net_open, net_poll, net_close, 0};
