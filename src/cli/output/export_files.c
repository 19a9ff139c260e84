#include "export_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "../messages/say.h"
#include "drilltop/base/error.h"
#include "drilltop/store/output_file.h"
#include "drilltop/store/overwrite.h"

#define MAX_WALL_NS (INT64_MAX / 2)

struct ExportSeries {
    char *folder;
    char *stem;
    const Exporter *exporter;
    int64_t every_ns;
    bool force;
    uint64_t file_count;   /* written so far */
    int folder_fd;         /* locked */
    char *checkpoint_path; /* of the file that holds `done_wall_ns`; NULL unless resuming */
    int64_t done_wall_ns;  /* all before this is exported; 0 at first */
};

static OutputFile *open_file(const char *path, bool force, GError **error)
{
    return overwrite_check(path, force, error) ? output_file_open(path, OUTPUT_WATCHED, true, error)
                                               : NULL;
}

bool export_files_replace(const char *path, bool force, const Exporter *exporter,
                          const Export *export, GError **error)
{
    OutputFile *file = open_file(path, force, error);
    if (file == NULL)
        return false;
    exporter->write(output_file_stream(file), export);
    return output_file_commit(file, error);
}

static bool read_checkpoint(ExportSeries *series, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_test(series->checkpoint_path, G_FILE_TEST_EXISTS))
        return true;
    if (!g_file_get_contents(series->checkpoint_path, &text, NULL, error))
        return false;
    gint64 seconds;
    if (!g_ascii_string_to_signed(g_strstrip(text), 10, 0, MAX_WALL_NS / (int64_t)NS_PER_S,
                                  &seconds, NULL))
        return error_set(error, ERROR_FAILED, "%s holds no Unix time; remove it to start afresh",
                         series->checkpoint_path);
    series->done_wall_ns = seconds * (int64_t)NS_PER_S;
    return true;
}

static bool write_checkpoint(const ExportSeries *series, GError **error)
{
    OutputFile *file = output_file_open(series->checkpoint_path, OUTPUT_WATCHED, true, error);
    if (file == NULL)
        return false;
    fprintf(output_file_stream(file), "%" PRId64 "\n", series->done_wall_ns / (int64_t)NS_PER_S);
    return output_file_commit(file, error);
}

ExportSeries *export_series_open(const Options *options, const char *stem, const Exporter *exporter,
                                 GError **error)
{
    const char *folder = options->output;
    const bool resume = options->resume;
    g_autoptr(ExportSeries) series = g_new(ExportSeries, 1);
    *series = (ExportSeries){g_strdup(folder),           export_identifier(stem), exporter,
                             (int64_t)options->every_ns, options->force,          .folder_fd = -1};
    /* A folder of stacks is private, because they name every user's processes and functions. */
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    if (g_mkdir_with_parents(parent, 0777) == 0 &&
        g_mkdir_with_parents(folder, exporter->kind == EXPORT_STACKS ? 0700 : 0777) == 0)
        series->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (series->folder_fd < 0 || flock(series->folder_fd, LOCK_EX) != 0) {
        error_set_errno(error, errno, "cannot write to the folder %s", folder);
        return NULL;
    }
    if (resume) {
        g_autofree char *name = g_strdup_printf(".%s%s.done", series->stem, exporter->suffix);
        series->checkpoint_path = g_build_filename(folder, name, NULL);
    }
    return !resume || read_checkpoint(series, error) ? g_steal_pointer(&series) : NULL;
}

void export_series_free(ExportSeries *series)
{
    if (series->folder_fd >= 0)
        close(series->folder_fd);
    g_free(series->folder);
    g_free(series->stem);
    g_free(series->checkpoint_path);
    g_free(series);
}

/* The clock time at which the interval that holds `time_ns` began. */
static int64_t interval_start(const ExportSeries *series, const Store *store, uint64_t time_ns)
{
    const int64_t wall_ns = CLAMP(store_wall_ns(store, time_ns), 0, MAX_WALL_NS);
    return wall_ns - wall_ns % series->every_ns;
}

TimeRange export_series_due(const ExportSeries *series, const Store *store, TimeRange range)
{
    const TimeRange span = store_span(store);
    range = range_intersect(range, span);
    if (series->checkpoint_path == NULL)
        return range;
    if (store_watermark_ns(store) <= span.from_ns)
        return (TimeRange){0};

    if (series->done_wall_ns > store_wall_ns(store, span.to_ns)) {
        say("%s is ahead of the recording's clock; export resumes when the clock has caught up, "
            "or that file is removed",
            series->checkpoint_path);
        return (TimeRange){0};
    }
    if (series->done_wall_ns > 0 && series->done_wall_ns < store_wall_ns(store, span.from_ns))
        say("the recording starts after the last export ended; what lay between is not exported");
    const uint64_t settled_ns = MIN(range.to_ns, store_watermark_ns(store));
    return range_intersect(
        range, (TimeRange){store_time_at_wall(store, series->done_wall_ns),
                           store_time_at_wall(store, interval_start(series, store, settled_ns))});
}

/* `part` counts from 0: cpu-TIME.pb.gz, cpu-TIME-2.pb.gz, and so on. */
static char *part_path(const ExportSeries *series, const char *time, guint part)
{
    g_autofree char *number = part > 0 ? g_strdup_printf("-%u", part + 1) : g_strdup("");
    g_autofree char *name =
        g_strconcat(series->stem, "-", time, number, series->exporter->suffix, NULL);
    return g_build_filename(series->folder, name, NULL);
}

static bool write_parts(ExportSeries *series, const Export *export, const char *time,
                        GError **error)
{
    g_autoptr(GPtrArray) parts = series->exporter->split(export);
    for (guint i = 0; i < parts->len; i++) {
        g_autofree char *path = part_path(series, time, i);
        OutputFile *file = open_file(path, series->force, error);
        if (file == NULL)
            return false;
        fwrite(g_bytes_get_data(parts->pdata[i], NULL), 1, g_bytes_get_size(parts->pdata[i]),
               output_file_stream(file));
        if (!output_file_commit(file, error))
            return false;
    }
    series->file_count += parts->len;
    /* Further parts from an earlier export of this interval would count its samples twice. */
    for (guint i = parts->len;; i++) {
        g_autofree char *path = part_path(series, time, i);
        if (!overwrite_check(path, series->force, NULL) || unlink(path) != 0)
            return true;
    }
}

static bool write_interval(ExportSeries *series, const Export *whole, TimeRange range,
                           int64_t start_wall_ns, GError **error)
{
    Window window = *whole->window;
    window.query.window = range;
    g_autoptr(Tally) tally = window.tally != NULL ? tally_new(window.store, &window.query) : NULL;
    window.tally = tally;
    Export export = *whole;
    export.window = &window;

    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(start_wall_ns / (int64_t)NS_PER_S);
    g_autofree char *time = g_date_time_format(start, "%Y%m%dT%H%M%SZ");
    if (series->exporter->split != NULL)
        return write_parts(series, &export, time, error);
    series->file_count++;
    g_autofree char *path = part_path(series, time, 0);
    return export_files_replace(path, series->force, series->exporter, &export, error);
}

/* The first recorded moment from `time_ns` on. A folder has none while its recorder is down. */
static uint64_t skip_unrecorded(const Store *store, uint64_t time_ns)
{
    const size_t index = store_interval_at(store, time_ns);
    return index < store_interval_count(store) ? MAX(time_ns, store_interval(store, index).from_ns)
                                               : UINT64_MAX;
}

/* If the clock steps back, the repeated time is added to the interval in which it stepped. */
bool export_series_write(ExportSeries *series, const Export *export, GError **error)
{
    const Store *store = export->window->store;
    const TimeRange due = export->window->query.window;
    for (uint64_t at_ns = skip_unrecorded(store, due.from_ns); at_ns < due.to_ns;) {
        const int64_t start_wall_ns =
            MAX(interval_start(series, store, at_ns), series->done_wall_ns);
        series->done_wall_ns = start_wall_ns - start_wall_ns % series->every_ns + series->every_ns;
        uint64_t end_ns = store_time_at_wall(store, series->done_wall_ns);
        if (end_ns <= at_ns) /* the window began in a repeated stretch */
            end_ns = at_ns + (uint64_t)MAX(series->done_wall_ns - store_wall_ns(store, at_ns),
                                           (int64_t)NS_PER_MS);
        if (!write_interval(series, export, (TimeRange){at_ns, MIN(end_ns, due.to_ns)},
                            start_wall_ns, error) ||
            (series->checkpoint_path != NULL && !write_checkpoint(series, error)))
            return false;
        at_ns = skip_unrecorded(store, end_ns);
    }
    const uint64_t count = series->file_count;
    say("%s file%s written to %s", unit_format_exact(count).text, count == 1 ? "" : "s",
        series->folder);
    return true;
}
