/* TCP retransmits. A read is costly: the kernel sums every SNMP counter over every CPU. */
#include <errno.h>
#include <string.h>

#include "../common/counter.h"
#include "../common/source.h"

#define PATH "/proc/net/snmp"

static const MetricTemplate retransmits_template = {"tcp.retransmits", "TCP retransmits", "cpu",
                                                    UNIT_PER_SECOND, 0};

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

static void tcp_poll(SourceContext *context)
{
    uint64_t count;
    if (!find_retransmits(context->text, &count)) {
        source_unreadable(context, PATH, ENODATA);
        return;
    }
    KernelCounter *retransmits = context->state;
    const double rate = counter_rate(retransmits, count, context->now_ns, COUNTER_MAX_EVENTS);
    source_add(context, context->metrics, &rate, 1);
}

const MetricSource tcp_source = {tcp_poll, &retransmits_template, 1,
                                 PATH,     sizeof(KernelCounter), .period_ns = 50 * NS_PER_MS};
