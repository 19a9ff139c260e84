/* Exports for programs that watch a folder: each file appears whole, or not at all. */
#pragma once

#include "../options/options.h"
#include "drilltop/report/export.h"

/* Replaces the file at `path`, or a link there, in one step. A recording needs `force`. */
bool export_files_replace(const char *path, bool force, const Exporter *exporter,
                          const Export *export, GError **error);

/* A file for each interval of the clock. One process at a time has a folder's series open. */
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
/* Writes the export's window, which has to be what is due, and says how many files that made. */
bool export_series_write(ExportSeries *series, const Export *export, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExportSeries, export_series_free)
