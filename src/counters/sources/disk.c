/* Block devices. */
#include <math.h>
#include <string.h>

#include "../common/counter.h"
#include "../common/source.h"

#define PATH "/proc/diskstats"
#define SECTOR_BYTES 512 /* in this file, whatever the device's own */

/* The columns after the name. */
enum {
    READS,
    READS_MERGED,
    READ_SECTORS,
    READ_MS,
    WRITES,
    WRITES_MERGED,
    WRITE_SECTORS,
    WRITE_MS,
    IN_FLIGHT,
    BUSY_MS,
    COLUMNS,
};

static const double max_per_s[COLUMNS] = {
    [READS] = 1e9,
    [READ_SECTORS] = COUNTER_MAX_BYTES / SECTOR_BYTES,
    [READ_MS] = 1e9,
    [WRITES] = 1e9,
    [WRITE_SECTORS] = COUNTER_MAX_BYTES / SECTOR_BYTES,
    [WRITE_MS] = 1e9,
    /* Some kernels add the time of a request only when it ends, which can take a while. */
    [BUSY_MS] = 1e5,
};

/* Devices that keep their data in memory, in a file or on other devices. zd is a ZFS volume. */
#define LAYER_NAMES "^(loop|z?ram|zd|md|dm-|bcache|drbd)[0-9]|^md_"

static const MetricTemplate total_templates[] = {
    {"disk.throughput", "Disk throughput", "blocked", UNIT_BYTES_PER_SECOND, 0},
    {"disk.utilization", "Busiest disk", "blocked", UNIT_PERCENT, 0},
};
static const MetricTemplate disk_templates[] = {
    {"disk.*.read", "* read", "blocked", UNIT_BYTES_PER_SECOND, 0},
    {"disk.*.write", "* write", "blocked", UNIT_BYTES_PER_SECOND, 0},
    {"disk.*.iops", "* IOPS", "blocked", UNIT_PER_SECOND, 0},
    {"disk.*.latency", "* latency", "blocked", UNIT_MILLISECONDS, 2},
    {"disk.*.utilization", "* utilization", "blocked", UNIT_PERCENT, 0},
};

typedef enum {
    ROLE_UNUSED, /* it has had no I/O since boot, like most loop devices */
    ROLE_PARTITION,
    ROLE_LAYER, /* its I/O goes to memory or shows again on another device */
    ROLE_DISK,
} DiskRole;

typedef struct {
    Device device;
    DiskRole role;
    char namespace[32]; /* for a path of NVMe multipath, such as nvme0c1n2, this is nvme0n2 */
    KernelCounter counters[COLUMNS];
} Disk;

/* A whole disk's part in the totals of one poll. */
typedef struct {
    const char *name;
    double throughput;
    double utilization;
} DiskLoad;

/* For containers that hide /sys: sda1 belongs to sda, and nvme0n1p1 to nvme0n1. */
static bool is_named_as_partition(const char *name, const char *disk_name)
{
    if (*disk_name == '\0' || !g_str_has_prefix(name, disk_name))
        return false;
    const char *number = name + strlen(disk_name);
    if (g_ascii_isdigit(number[-1]) && *number++ != 'p')
        return false;
    return g_ascii_string_to_unsigned(number, 10, 1, UINT32_MAX, NULL, NULL);
}

static DiskRole find_role(const char *name)
{
    g_autofree char *entry = g_strdelimit(g_strdup(name), "/", '!');
    if (procfile_exists("/sys/class/block/%s/partition", entry))
        return ROLE_PARTITION;
    g_autofree char *slaves_path = g_strdup_printf("/sys/class/block/%s/slaves", entry);
    g_autoptr(GDir) slaves = g_dir_open(slaves_path, 0, NULL);
    const bool layer = (slaves != NULL && g_dir_read_name(slaves) != NULL) ||
                       g_regex_match_simple(LAYER_NAMES, name, G_REGEX_RAW, 0);
    return layer ? ROLE_LAYER : ROLE_DISK;
}

/* An NVMe path is named like its namespace, with "c" and the controller's number in the middle. */
static void find_namespace(Disk *disk, const char *name)
{
    const char *controller = g_str_has_prefix(name, "nvme") ? strchr(name, 'c') : NULL;
    const char *rest = controller != NULL ? strchr(controller, 'n') : NULL;
    if (rest != NULL)
        g_snprintf(disk->namespace, sizeof disk->namespace, "%.*s%s", (int)(controller - name),
                   name, rest);
}

static DiskLoad add_disk(Disk *disk, const char *name, const double *rates, SourceContext *context)
{
    if (disk->device.metrics == NULL)
        disk->device.metrics =
            source_make_metrics(context, disk_templates, G_N_ELEMENTS(disk_templates), name);
    const double requests = rates[READS] + rates[WRITES];
    const double utilization = rates[BUSY_MS] > 1000 ? 100 : rates[BUSY_MS] / 10;
    const double values[G_N_ELEMENTS(disk_templates)] = {
        rates[READ_SECTORS] * SECTOR_BYTES,
        rates[WRITE_SECTORS] * SECTOR_BYTES,
        requests,
        requests > 0 ? (rates[READ_MS] + rates[WRITE_MS]) / requests : NAN,
        utilization,
    };
    source_add(context, disk->device.metrics, values, G_N_ELEMENTS(values));
    return (DiskLoad){name, counter_sum(values[0], values[1]), utilization};
}

/*
 * NVMe multipath counts each request on the path that it took, and from Linux 6.2 on its namespace
 * too. So a namespace is left out wherever one of its paths is counted.
 */
static void add_totals(const GArray *loads, GHashTable *namespaces, SourceContext *context)
{
    double throughput = loads->len > 0 ? NAN : 0;
    double utilization = throughput;
    for (guint i = 0; i < loads->len; i++) {
        const DiskLoad *load = &g_array_index(loads, DiskLoad, i);
        if (!g_hash_table_contains(namespaces, load->name))
            throughput = counter_sum(throughput, load->throughput);
        utilization = fmax(utilization, load->utilization);
    }
    source_add(context, context->metrics, (const double[]){throughput, utilization}, 2);
}

static void disk_poll(SourceContext *context)
{
    g_autoptr(GArray) loads = g_array_new(false, false, sizeof(DiskLoad));
    g_autoptr(GHashTable) namespaces = g_hash_table_new(g_str_hash, g_str_equal);
    const char *disk_name = ""; /* partitions are listed right after their disk */
    for (char *line; (line = strsep(&context->text, "\n")) != NULL;) {
        line += strspn(line, " 0123456789"); /* the major and minor numbers */
        const char *name = strsep(&line, " ");
        if (is_named_as_partition(name, disk_name))
            continue;
        disk_name = name;
        uint64_t columns[COLUMNS];
        if (line == NULL || !procfile_parse_numbers(line, columns, COLUMNS)) {
            if (*name != '\0') /* with no other disk, the totals are unknown and not zero */
                g_array_append_vals(loads, &(DiskLoad){name, NAN, NAN}, 1);
            continue;
        }

        Disk *disk = source_device(context, name, sizeof(Disk));
        double rates[COLUMNS];
        for (size_t i = 0; i < COLUMNS; i++)
            rates[i] = counter_rate(&disk->counters[i], columns[i], context->now_ns, max_per_s[i]);
        if (disk->role == ROLE_UNUSED &&
            (columns[READS] | columns[WRITES] | columns[BUSY_MS]) != 0) {
            disk->role = find_role(name);
            find_namespace(disk, name);
        }
        if (disk->role == ROLE_UNUSED || disk->role == ROLE_PARTITION)
            continue;
        const DiskLoad load = add_disk(disk, name, rates, context);
        if (disk->role == ROLE_DISK) {
            g_array_append_val(loads, load);
            g_hash_table_add(namespaces, disk->namespace);
        }
    }
    add_totals(loads, namespaces, context);
    source_forget_unseen(context);
}

const MetricSource disk_source = {disk_poll, total_templates, G_N_ELEMENTS(total_templates), PATH};
