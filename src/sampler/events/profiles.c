#include "drilltop/sampler/profiles.h"

#include <string.h>

#include "drilltop/model/data.h"

static const ProfilePart NETWORK = {
    CPU_PROFILE ".network", "stacks that pass through the kernel's network code",
    .kernel_prefixes = "net_ netif_ __netif_ napi_ __napi_ __dev_queue_xmit tcp_ udp_ udpv6_ ip_ "
                       "ip6_ ipv6_ inet_ inet6_ packet_ nf_ sctp_ xdp_ tun_ vhost_net"};

void profile_describe_event(Profile *profile, const struct perf_event_attr *attr)
{
    if (strcmp(profile->name, CPU_PROFILE) == 0) {
        profile->title = "CPU";
        profile->description = "time on a CPU";
        profile->traits = PROFILE_ON_CPU;
        profile->parts[0] = NETWORK;
    }
    if ((attr->sample_type & PERF_SAMPLE_ADDR) != 0)
        profile_add_data_labels(profile, attr->type != PERF_TYPE_SOFTWARE);
}

Profile profile_of_faults(void)
{
    Profile profile = {
        "faults",
        "page-faults",
        UNIT_COUNT,
        .title = "Faults",
        .description = "page faults",
        .labels = {{FAULT_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "major or minor"}},
        .parts = {{"faults.major", "faults that had to read from storage", FAULT_LABEL, "major"},
                  {"faults.minor", "all other faults", FAULT_LABEL, "minor"}}};
    profile_add_data_labels(&profile, false);
    return profile;
}

const char *fault_label_of_event(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_SOFTWARE)
        return NULL;
    return attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ   ? "major"
           : attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ? "minor"
                                                           : NULL;
}
