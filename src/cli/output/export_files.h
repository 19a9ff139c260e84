/* Exports for programs that watch a folder: each file appears whole, or not at all. */
#pragma once

#include "../options/options.h"
#include "drilltop/report/export.h"

/* Atomically replaces the file or link at `path`. Replacing a recording needs `force`. */
bool export_files_replace(const char *path, bool force, const Exporter *exporter,
                          const Export *export, GError **error);

/* The files of --every: one for each interval of the wall clock. It holds a lock on the folder. */
typedef struct ExportSeries ExportSeries;

/*
 * Makes the folder of -o if need be. Files are named STEM-TIME and the exporter's suffix. With
 * --resume, the series goes on where the last such one ended.
 */
ExportSeries *export_series_open(const Options *options, const char *stem, const Exporter *exporter,
                                 GError **error);
void export_series_free(ExportSeries *series);

/*
 * The part of `range` that is to be written. In a resumed series, that is the whole intervals that
 * are new and can get no more data, and may be empty.
 */
TimeRange export_series_due(const ExportSeries *series, const Store *store, TimeRange range);
/* Writes the export's window, which must come from export_series_due(), and prints a summary. */
bool export_series_write(ExportSeries *series, const Export *export, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExportSeries, export_series_free)
