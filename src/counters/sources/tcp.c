/* TCP retransmits. The kernel sums every SNMP counter over every CPU for each read. */
#include <errno.h>
#include <string.h>

#include "../counter.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

#define PATH "/proc/net/snmp"

static const MetricForm form = {"tcp.retransmits", "TCP retransmits", "cpu", UNIT_PER_SECOND, 0};

typedef struct {
    ProcFile *file;
    Metric *metric;
    Counter retransmits;
} Tcp;

static void *tcp_open(Sheet *sheet)
{
    ProcFile *file = procfile_open(PATH);
    if (file == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return NULL;
    }
    Tcp *tcp = g_new(Tcp, 1);
    *tcp = (Tcp){.file = file, .metric = sheet_make_metrics(sheet, &form, 1, NULL)};
    return tcp;
}

static void tcp_close(void *state)
{
    Tcp *tcp = state;
    procfile_close(tcp->file);
    g_free(tcp->metric);
    g_free(tcp);
}

/* Each protocol has a line of names and then a line of values. */
static bool find_retransmits(char *text, uint64_t *count)
{
    text = strstr(text, "Tcp: ");
    char *names = strsep(&text, "\n");
    char *values = strsep(&text, "\n");
    while (names != NULL && values != NULL) {
        const char *value = strsep(&values, " ");
        if (strcmp(strsep(&names, " "), "RetransSegs") == 0)
            return procfile_parse_numbers(value, count, 1);
    }
    return false;
}

static void tcp_poll(void *state, Sheet *sheet)
{
    Tcp *tcp = state;
    char *text = procfile_read(tcp->file);
    uint64_t count;
    if (text == NULL || !find_retransmits(text, &count)) {
        sheet_unreadable(sheet, PATH, text == NULL ? errno : ENODATA);
        return;
    }
    const double rate = counter_rate(&tcp->retransmits, count, sheet->now_ns, COUNTER_MAX_EVENTS);
    sheet_add(sheet, tcp->metric, &rate, 1);
}

const Source tcp_source = {tcp_open, tcp_poll, tcp_close, 50 * NS_PER_MS};
