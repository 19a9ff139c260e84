#include "save_job.h"

#include <sys/stat.h>

#include "../widgets/captions.h"
#include "app.h"
#include "drilltop/base/path.h"
#include "drilltop/query/save.h"
#include "drilltop/store/overwrite.h"

#define CHECK_NS (50 * NS_PER_MS)

static void *save(void *data)
{
    SaveJob *job = data;
    const TimeRange range = range_length_ns(job->range) > 0 ? job->range : TIME_RANGE_ALL;
    store_save(job->snapshot, range, job->path, job->overwrite, &job->error);
    g_clear_pointer(&job->snapshot, store_free);
    atomic_store(&job->done, true);
    return NULL;
}

static void start(App *app, bool overwrite)
{
    SaveJob *job = &app->save_job;
    job->overwrite = overwrite;
    job->snapshot = store_snapshot(app->store);
    atomic_store(&job->done, false);
    job->thread = g_thread_new("save", save, job);
    app_show_message(app, ROLE_TEXT, "Writing %s", job->path);
}

static void overwrite(App *app, G_GNUC_UNUSED const char *text)
{
    start(app, true);
}

static void keep_file(App *app)
{
    app_show_message(app, ROLE_TEXT, "Nothing was written.");
}

static const PromptClass overwrite_prompt = {true, .accepted = overwrite, .cancelled = keep_file};

static void accept_name(App *app, const char *typed)
{
    SaveJob *job = &app->save_job;
    g_free(job->path);
    g_autofree char *name = g_strstrip(g_strdup(typed));
    /* To store_save(), "-" is standard output, which is the screen or another recording. */
    job->path = path_expand_home(strcmp(name, "-") == 0 ? "./-" : name);
    struct stat file;
    if (job->path[0] == '\0')
        keep_file(app);
    else if (stat(job->path, &file) != 0)
        start(app, false);
    else if (!S_ISREG(file.st_mode))
        app_show_message(app, ROLE_DANGER, "%s is not a file: choose another name.", job->path);
    else if (overwrite_hits_input(job->path, app->options->file_name) ||
             overwrite_hits_input(job->path, app->options->record_path) ||
             !overwrite_check(job->path, true, NULL))
        app_show_message(app, ROLE_DANGER, "%s is in use: choose another name.", job->path);
    else
        prompt_ask(&app->prompt, &overwrite_prompt, "The file exists. Overwrite? (y/n)", typed);
}

static const PromptClass name_prompt = {.accepted = accept_name};

void save_job_ask(App *app, TimeRange range)
{
    const TimeRange span = store_span(app->store);
    if (app->save_job.thread != NULL) {
        app_show_message(app, ROLE_WARNING, "Still writing %s", app->save_job.path);
    } else if (range_length_ns(span) == 0) {
        app_show_message(app, ROLE_WARNING, "There is nothing to write yet.");
    } else {
        const bool part = range_length_ns(range) > 0;
        app->save_job.range = range;
        const ShortText name =
            caption_date(app->store, part ? range.from_ns : span.from_ns, "%Y%m%d-%H%M%S.drill");
        prompt_ask(&app->prompt, &name_prompt,
                   part ? "Write the selection to:" : "Write all history to:", name.text);
    }
}

bool save_job_finish(SaveJob *job, GError **error)
{
    if (job->thread != NULL)
        g_thread_join(g_steal_pointer(&job->thread));
    if (job->error == NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&job->error));
    return false;
}

void save_job_check(App *app)
{
    SaveJob *job = &app->save_job;
    if (job->thread == NULL)
        return;
    g_autoptr(GError) error = NULL;
    if (!atomic_load(&job->done))
        app_wake_at(app, app->now_ns + CHECK_NS);
    else if (save_job_finish(job, &error))
        app_show_message(app, ROLE_GOOD, "Wrote %s", job->path);
    else
        app_show_message(app, ROLE_DANGER, "%s", error->message);
}

void save_job_clear(SaveJob *job)
{
    save_job_finish(job, NULL);
    g_free(job->path);
}
