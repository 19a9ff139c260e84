/*
 * Block devices. /proc/diskstats is parsed here, since libproc2 goes on returning a removed disk's
 * last figures, which would read as an idle disk.
 */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "../counter.h"
#include "../roster.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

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

static const MetricForm total_forms[] = {
    {"disk.throughput", "Disk throughput", "blocked", UNIT_BYTES_PER_SECOND, 0},
    {"disk.utilization", "Busiest disk", "blocked", UNIT_PERCENT, 0},
};
static const MetricForm disk_forms[] = {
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
} Role;

typedef struct {
    Device device;
    Role role;
    Counter counters[COLUMNS];
} Disk;

typedef struct {
    ProcFile *file;
    Roster *roster;
    Metric *totals;
} Disks;

typedef struct {
    double throughput;
    double utilization;
} Totals;

static void *disk_open(Sheet *sheet)
{
    ProcFile *file = procfile_open(PATH);
    if (file == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return NULL;
    }
    Disks *disks = g_new(Disks, 1);
    *disks = (Disks){file, roster_new(),
                     sheet_make_metrics(sheet, total_forms, G_N_ELEMENTS(total_forms), NULL)};
    return disks;
}

static void disk_close(void *state)
{
    Disks *disks = state;
    procfile_close(disks->file);
    roster_free(disks->roster);
    g_free(disks->totals);
    g_free(disks);
}

static Role find_role(const char *name)
{
    g_autofree char *entry = g_strdelimit(g_strdup(name), "/", '!');
    g_autofree char *partition = g_strdup_printf("/sys/class/block/%s/partition", entry);
    if (access(partition, F_OK) == 0)
        return ROLE_PARTITION;

    g_autofree char *slaves_path = g_strdup_printf("/sys/class/block/%s/slaves", entry);
    g_autoptr(GDir) slaves = g_dir_open(slaves_path, 0, NULL);
    const bool layer = (slaves != NULL && g_dir_read_name(slaves) != NULL) ||
                       g_str_has_prefix(name, "loop") || g_str_has_prefix(name, "zram") ||
                       g_str_has_prefix(name, "ram");
    return layer ? ROLE_LAYER : ROLE_DISK;
}

static void add_disk(Disk *disk, const char *name, const uint64_t *columns, Totals *totals,
                     Sheet *sheet)
{
    double rates[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        rates[i] = counter_rate(&disk->counters[i], columns[i], sheet->now_ns);

    if (disk->role == ROLE_UNUSED && (columns[READS] | columns[WRITES] | columns[BUSY_MS]) != 0)
        disk->role = find_role(name);
    if (disk->role == ROLE_UNUSED || disk->role == ROLE_PARTITION)
        return;
    if (disk->device.metrics == NULL)
        disk->device.metrics =
            sheet_make_metrics(sheet, disk_forms, G_N_ELEMENTS(disk_forms), name);

    const double requests = rates[READS] + rates[WRITES];
    const double utilization = rates[BUSY_MS] > 1000 ? 100 : rates[BUSY_MS] / 10;
    const double values[G_N_ELEMENTS(disk_forms)] = {
        rates[READ_SECTORS] * SECTOR_BYTES,
        rates[WRITE_SECTORS] * SECTOR_BYTES,
        requests,
        requests > 0 ? (rates[READ_MS] + rates[WRITE_MS]) / requests : NAN,
        utilization,
    };
    sheet_add(sheet, disk->device.metrics, values, G_N_ELEMENTS(values));

    if (disk->role == ROLE_DISK) {
        totals->throughput += values[0] + values[1];
        if (isnan(utilization) || utilization > totals->utilization)
            totals->utilization = utilization;
    }
}

static void disk_poll(void *state, Sheet *sheet)
{
    Disks *disks = state;
    char *text = procfile_read(disks->file);
    if (text == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return;
    }
    Totals totals = {0};
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        line += strspn(line, " 0123456789"); /* the major and minor numbers */
        const char *name = strsep(&line, " ");
        uint64_t columns[COLUMNS];
        if (line != NULL && procfile_parse_numbers(line, columns, COLUMNS))
            add_disk(roster_attend(disks->roster, name, sizeof(Disk)), name, columns, &totals,
                     sheet);
    }
    roster_sweep(disks->roster);
    sheet_add(sheet, disks->totals, (const double[]){totals.throughput, totals.utilization}, 2);
}

const Source disk_source = {disk_open, disk_poll, disk_close, 0};
