/* The machine's sensors as libsensors sees them, under names that are unique and stable. */
#pragma once

#include <sensors/sensors.h>

#include "../common/source.h"

typedef struct SensorKind SensorKind;

typedef struct {
    Metric *metric;
    uint64_t period_ns; /* how often it may be read */
    const sensors_chip_name *chip;
    const sensors_feature *feature;
    const SensorKind *kind;
    uint64_t drive_sectors; /* a spinning drive's count when it was last looked at; 0 before */
} Sensor;

/* Every Sensor, or NULL and a notice where there is none. It reads no value. */
GPtrArray *hwmon_open(SourceContext *context);
void hwmon_close(GPtrArray *sensors);

/*
 * These can block for any time. Several threads may call them, each for a different sensor:
 * libsensors has no locks, but after sensors_init() these only read its tables.
 */

/* Whether a read would wake a suspended device, or keep an idle drive spinning. */
bool hwmon_is_asleep(Sensor *sensor);
void hwmon_read_limits(Sensor *sensor);
/* NaN where the read fails or the chip says that the sensor is faulty. It may change the period. */
double hwmon_read(Sensor *sensor);
