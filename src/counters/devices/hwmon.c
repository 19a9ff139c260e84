#include "hwmon.h"

#include <math.h>
#include <sensors/error.h>
#include <stdlib.h>
#include <string.h>

#include "drilltop/counters/procfile.h"

#define POWER_METER_NS (10 * NS_PER_S)
#define POWER_METER_MAX_NS (3600 * NS_PER_S)
#define NONE SENSORS_SUBFEATURE_UNKNOWN
#define NOT_IN_NAMES " \t.*?"

struct SensorKind {
    sensors_feature_type type;
    Unit unit;
    uint8_t decimals;
    sensors_subfeature_type input;
    sensors_subfeature_type average; /* used where a chip has no input */
    sensors_subfeature_type fault;
    sensors_subfeature_type low;
    sensors_subfeature_type high;
    sensors_subfeature_type critical;
};

#define SUB(name) SENSORS_SUBFEATURE_##name
static const SensorKind kinds[] = {
    {SENSORS_FEATURE_TEMP, UNIT_CELSIUS, 1, SUB(TEMP_INPUT), NONE, SUB(TEMP_FAULT), SUB(TEMP_MIN),
     SUB(TEMP_MAX), SUB(TEMP_CRIT)},
    {SENSORS_FEATURE_FAN, UNIT_RPM, 0, SUB(FAN_INPUT), NONE, SUB(FAN_FAULT), SUB(FAN_MIN),
     SUB(FAN_MAX), NONE},
    {SENSORS_FEATURE_IN, UNIT_VOLTS, 3, SUB(IN_INPUT), SUB(IN_AVERAGE), NONE, SUB(IN_MIN),
     SUB(IN_MAX), SUB(IN_CRIT)},
    {SENSORS_FEATURE_CURR, UNIT_AMPERES, 3, SUB(CURR_INPUT), SUB(CURR_AVERAGE), NONE, SUB(CURR_MIN),
     SUB(CURR_MAX), SUB(CURR_CRIT)},
    {SENSORS_FEATURE_POWER, UNIT_WATTS, 3, SUB(POWER_INPUT), SUB(POWER_AVERAGE), NONE,
     SUB(POWER_MIN), SUB(POWER_MAX), SUB(POWER_CRIT)},
};

static const sensors_subfeature *find_subfeature(const Sensor *sensor, sensors_subfeature_type type)
{
    return type == NONE ? NULL : sensors_get_subfeature(sensor->chip, sensor->feature, type);
}

static const sensors_subfeature *find_input(const Sensor *sensor)
{
    const sensors_subfeature *input = find_subfeature(sensor, sensor->kind->input);
    return input != NULL ? input : find_subfeature(sensor, sensor->kind->average);
}

static double read_subfeature(const Sensor *sensor, const sensors_subfeature *part,
                              double otherwise)
{
    double value;
    const bool read = part != NULL && sensors_get_value(sensor->chip, part->number, &value) == 0;
    return read && isfinite(value) ? value : otherwise;
}

static bool is_chip(const sensors_chip_name *chip, const char *driver)
{
    return strcmp(chip->prefix, driver) == 0;
}

/* `device` is the path from the chip's sysfs folder to that of the device. */
static bool is_suspended(const sensors_chip_name *chip, const char *device)
{
    g_autofree char *status = sysfs_text("%s/%s/power/runtime_status", chip->path, device);
    return status != NULL && g_str_has_prefix(status, "suspend");
}

/* Reading a drive's temperature can restart its spin-down timer, so read only after other I/O. */
static bool is_idle_drive(Sensor *sensor)
{
    g_autofree char *path = g_strconcat(sensor->chip->path, "/device/block", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    const char *disk = folder != NULL ? g_dir_read_name(folder) : NULL;
    if (disk == NULL)
        return false;
    g_autofree char *rotational = sysfs_text("%s/%s/queue/rotational", path, disk);
    if (g_strcmp0(rotational, "0") == 0)
        return false;
    g_autofree char *stat = sysfs_text("%s/%s/stat", path, disk);
    uint64_t columns[7]; /* the third and the last are sectors read and written */
    if (stat == NULL || !procfile_parse_numbers(stat, columns, G_N_ELEMENTS(columns)))
        return true;
    const uint64_t before = sensor->drive_sectors;
    sensor->drive_sectors = columns[2] + columns[6];
    return before == 0 || before == sensor->drive_sectors;
}

bool hwmon_is_asleep(Sensor *sensor)
{
    const sensors_chip_name *chip = sensor->chip;
    if (is_chip(chip, "drivetemp"))
        return is_suspended(chip, "device") || is_idle_drive(sensor);
    if (is_chip(chip, "nvme") && is_suspended(chip, "device/device"))
        return true;
    /* On other buses, chips normally suspend between reads, and waking them is harmless. */
    return chip->bus.type == SENSORS_BUS_TYPE_PCI && is_suspended(chip, "device");
}

void hwmon_read_limits(Sensor *sensor)
{
    sensor->metric->low = read_subfeature(sensor, find_subfeature(sensor, sensor->kind->low), 0);
    sensor->metric->high = read_subfeature(sensor, find_subfeature(sensor, sensor->kind->high), 0);
    sensor->metric->critical =
        read_subfeature(sensor, find_subfeature(sensor, sensor->kind->critical), 0);
}

double hwmon_read(Sensor *sensor)
{
    if (read_subfeature(sensor, find_subfeature(sensor, sensor->kind->fault), 0) != 0)
        return NAN;
    const double value = read_subfeature(sensor, find_input(sensor), NAN);
    if (!is_chip(sensor->chip, "power_meter"))
        return value;
    /* ACPI's meter gives 0 W where it fails, and the kernel logs every failure. */
    sensor->period_ns = value > 0 ? POWER_METER_NS : MIN(6 * sensor->period_ns, POWER_METER_MAX_NS);
    return value > 0 ? value : NAN;
}

/* How long a PCI device, such as a GPU, must be idle before it suspends; 0 if it never does. */
static uint64_t autosuspend_ns(const sensors_chip_name *chip)
{
    g_autofree char *control = sysfs_text("%s/device/power/control", chip->path);
    const int64_t delay_ms = sysfs_number(0, "%s/device/power/autosuspend_delay_ms", chip->path);
    const bool suspends = chip->bus.type == SENSORS_BUS_TYPE_PCI && g_strcmp0(control, "auto") == 0;
    return suspends && delay_ms > 0 ? (uint64_t)delay_ms * NS_PER_MS : 0;
}

static uint64_t chip_period_ns(const sensors_chip_name *chip)
{
    /* A drive's temperature is a command sent to the drive. */
    if (is_chip(chip, "drivetemp"))
        return 60 * NS_PER_S;
    if (is_chip(chip, "nvme"))
        return 10 * NS_PER_S;
    if (is_chip(chip, "power_meter"))
        return POWER_METER_NS;
    const uint64_t alone_ns = 2 * autosuspend_ns(chip);
    return MAX(NS_PER_S, alone_ns);
}

/*
 * coretemp reads a core's temperature by interrupting one of its CPUs, and a package's by
 * interrupting its first. Returns the kernel's labels of the sensors that may be on an isolated
 * CPU. A core's label does not tell its package, so it counts for all.
 */
static GHashTable *find_isolated_labels(void)
{
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t cpu = procfile_cpu_limit(); cpu-- > 0;) {
        if (!procfile_cpu_is_isolated(cpu))
            continue;
        uint64_t id;
        if (procfile_cpu_number(cpu, "topology/core_id", &id))
            g_hash_table_add(labels, g_strdup_printf("Core %" G_GUINT64_FORMAT, id));
        uint64_t first;
        if (procfile_cpu_number(cpu, "topology/core_siblings_list", &first) && first == cpu &&
            procfile_cpu_number(cpu, "topology/physical_package_id", &id))
            g_hash_table_add(labels, g_strdup_printf("Package id %" G_GUINT64_FORMAT, id));
    }
    return labels;
}

static bool has_label_among(const Sensor *sensor, GHashTable *labels)
{
    g_autofree char *label = sysfs_text("%s/%s_label", sensor->chip->path, sensor->feature->name);
    return label != NULL && g_hash_table_contains(labels, label);
}

/* `wanted` as one part of a dotted name, with "-2" and so on where `taken` already holds it. */
static const char *claim_name(GHashTable *taken, const char *wanted)
{
    g_autofree char *plain = g_strdelimit(g_strstrip(g_strdup(wanted)), NOT_IN_NAMES, '_');
    char *name = g_strdup(plain);
    for (uint32_t n = 2; g_hash_table_contains(taken, name); n++) {
        g_free(name);
        name = g_strdup_printf("%s-%u", plain, n);
    }
    g_hash_table_add(taken, name);
    return name;
}

static const SensorKind *find_kind(const sensors_feature *feature)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].type == feature->type)
            return &kinds[i];
    return NULL;
}

static void add_chip(GPtrArray *sensors, const sensors_chip_name *chip, const char *chip_name,
                     SourceContext *context)
{
    g_autoptr(GHashTable) isolated = is_chip(chip, "coretemp") ? find_isolated_labels() : NULL;
    const uint64_t period_ns = chip_period_ns(chip);
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const sensors_feature *feature;
    for (int next = 0; (feature = sensors_get_features(chip, &next)) != NULL;) {
        Sensor sensor = {NULL, period_ns, chip, feature, find_kind(feature), 0};
        if (sensor.kind == NULL || find_input(&sensor) == NULL)
            continue;
        if (isolated != NULL && has_label_among(&sensor, isolated)) {
            source_notice(context, false,
                          "No temperature charts of isolated CPUs, which a read would interrupt");
            continue;
        }
        g_autofree char *given = sensors_get_label(chip, feature);
        const char *label = given != NULL && *g_strstrip(given) != '\0' ? given : feature->name;
        g_autofree char *name =
            g_strdup_printf("sensor.%s.%s", chip_name, claim_name(labels, label));
        g_autofree char *title = g_strdup_printf("%s (%s)", label, chip_name);
        const MetricTemplate spec = {name, title, "cpu", sensor.kind->unit, sensor.kind->decimals};
        sensor.metric = source_make_metrics(context, &spec, 1, NULL);
        g_ptr_array_add(sensors, g_memdup2(&sensor, sizeof sensor));
    }
}

/* By where the device sits, which outlasts a reboot, unlike the order in which chips are found. */
static int compare_chips(const void *a, const void *b)
{
    const sensors_chip_name *first = *(const sensors_chip_name *const *)a;
    const sensors_chip_name *second = *(const sensors_chip_name *const *)b;
    g_autofree char *first_place = realpath(first->path, NULL);
    g_autofree char *second_place = realpath(second->path, NULL);
    return strverscmp(first_place != NULL ? first_place : first->path,
                      second_place != NULL ? second_place : second->path);
}

static void add_chips(GPtrArray *sensors, SourceContext *context)
{
    g_autoptr(GPtrArray) chips = g_ptr_array_new();
    const sensors_chip_name *chip;
    for (int next = 0; (chip = sensors_get_detected_chips(NULL, &next)) != NULL;)
        g_ptr_array_add(chips, (void *)chip);
    g_ptr_array_sort(chips, compare_chips);

    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree const char **names = g_new(const char *, chips->len);
    for (guint i = 0; i < chips->len; i++) {
        sensors_chip_name *entry = chips->pdata[i];
        char name[128];
        if (sensors_snprintf_chip_name(name, sizeof name, entry) < 0)
            g_strlcpy(name, entry->prefix, sizeof name);
        /*
         * libsensors finds a chip's sensors by its name, so chips of the same name would all get
         * those of the first. An address that no bus has makes the entry in its table unique.
         */
        if (g_hash_table_contains(taken, g_strdelimit(name, NOT_IN_NAMES, '_')))
            entry->addr = INT_MAX - (int)i;
        names[i] = claim_name(taken, name);
    }
    for (guint i = 0; i < chips->len; i++)
        add_chip(sensors, chips->pdata[i], names[i], context);
}

static void free_sensor(void *data)
{
    Sensor *sensor = data;
    g_free(sensor->metric);
    g_free(sensor);
}

/* The library's own hooks print, and its fatal one exits with the terminal as it is. */
static void log_parse_error(const char *message, const char *file, int line)
{
    g_debug("libsensors: %s:%d: %s", file != NULL ? file : "its config", line, message);
}

static void abort_on_fatal_error(const char *function, const char *message)
{
    g_error("libsensors: %s: %s", function, message);
}

GPtrArray *hwmon_open(SourceContext *context)
{
    sensors_parse_error_wfn = log_parse_error;
    sensors_fatal_error = abort_on_fatal_error;
    const int result = sensors_init(NULL);
    if (result != 0) {
        source_notice(context, true,
                      "No sensor charts: libsensors says \"%s\"; `sensors` tells more",
                      sensors_strerror(result));
        return NULL;
    }

    GPtrArray *sensors = g_ptr_array_new_with_free_func(free_sensor);
    add_chips(sensors, context);
    if (sensors->len > 0)
        return sensors;
    source_notice(context, false, "No sensors on this machine");
    hwmon_close(sensors);
    return NULL;
}

void hwmon_close(GPtrArray *sensors)
{
    g_ptr_array_unref(sensors);
    sensors_cleanup();
}
