#include "interface.h"

#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>

#include "drilltop/counters/procfile.h"

#define FOLDER "/sys/class/net/"

static int64_t read_number(const char *name, const char *file, int64_t fallback)
{
    return sysfs_number(fallback, FOLDER "%s/%s", name, file);
}

static bool has_type(const char *name, const char *types_regex)
{
    g_autofree char *text = sysfs_text(FOLDER "%s/uevent", name);
    g_autofree char *line = g_strdup_printf("^DEVTYPE=(%s)$", types_regex);
    return text != NULL && g_regex_match_simple(line, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A DSA switch's ports have a device too, but the CPU reaches them through another interface. */
static bool is_hardware(const char *name)
{
    return procfile_exists(FOLDER "%s/device", name) && !has_type(name, "dsa");
}

/*
 * A virtual interface repeats the bytes of those below it, as a bond, a bridge or a VLAN does.
 * Where hardware lies on hardware, the upper one includes the lower: so it is with Azure's eth0 and
 * its virtual function, and with virtio's failover.
 */
static bool is_layered(const char *name, bool hardware)
{
    g_autofree char *path = g_strconcat(FOLDER, name, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *entry; folder != NULL && (entry = g_dir_read_name(folder)) != NULL;) {
        if (!hardware && g_str_has_prefix(entry, "lower_"))
            return true;
        if (hardware && g_str_has_prefix(entry, "upper_") && is_hardware(entry + strlen("upper_")))
            return true;
    }
    g_autofree char *master = g_strconcat(name, "/master", NULL);
    return hardware && is_hardware(master);
}

/* A veth pair with both ends in this namespace shows each byte twice, so one end is left out. */
static bool is_second_end(const char *name)
{
    const int64_t index = read_number(name, "ifindex", 0);
    const int64_t link = read_number(name, "iflink", 0);
    char peer[IF_NAMESIZE];
    return link < index && if_indextoname((unsigned)link, peer) != NULL &&
           read_number(peer, "iflink", 0) == index;
}

/* Tunnels that carry Ethernet are known by other signs: gretap, for one, has a link of 0. */
static bool is_tunnel(const char *name)
{
    return read_number(name, "type", ARPHRD_ETHER) != ARPHRD_ETHER ||
           read_number(name, "iflink", 1) == 0 || procfile_exists(FOLDER "%s/tun_flags", name) ||
           has_type(name, "vxlan|geneve|bridge|openvswitch") || g_str_has_prefix(name, "ifb");
}

InterfaceKind interface_kind(const char *name)
{
    if (strcmp(name, "lo") == 0)
        return INTERFACE_LOOPBACK;
    const bool hardware = is_hardware(name);
    if (is_layered(name, hardware))
        return INTERFACE_LAYERED;
    if (hardware)
        return INTERFACE_HARDWARE;
    if (is_tunnel(name))
        return INTERFACE_TUNNEL;
    if (is_second_end(name))
        return INTERFACE_LAYERED;
    return procfile_exists(FOLDER "%s/master", name) ? INTERFACE_PORT : INTERFACE_UPLINK;
}
