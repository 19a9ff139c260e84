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
    SaveJob *save_job = data;
    const TimeRange range = range_length_ns(save_job->range) > 0 ? save_job->range : TIME_RANGE_ALL;
    store_save(save_job->snapshot, range, save_job->path, save_job->overwrite, &save_job->error);
    g_clear_pointer(&save_job->snapshot, store_free);
    atomic_store(&save_job->done, true);
    return NULL;
}

static void start(App *app, bool overwrite)
{
    SaveJob *save_job = &app->save_job;
    save_job->overwrite = overwrite;
    save_job->snapshot = store_snapshot(app->store);
    atomic_store(&save_job->done, false);
    save_job->thread = g_thread_new("save", save, save_job);
    app_show_message(app, ROLE_TEXT, "Writing %s", save_job->path);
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

static char *path_from(const char *typed)
{
    g_autofree char *name = g_strstrip(g_strdup(typed));
    /* To store_save(), "-" is standard output, which is the screen or another recording. */
    return path_expand_home(strcmp(name, "-") == 0 ? "./-" : name);
}

static void accept_name(App *app, const char *typed)
{
    SaveJob *save_job = &app->save_job;
    g_free(save_job->path);
    save_job->path = path_from(typed);
    struct stat file;
    if (save_job->path[0] == '\0')
        keep_file(app);
    else if (stat(save_job->path, &file) != 0)
        start(app, false);
    else if (!S_ISREG(file.st_mode))
        app_show_message(app, ROLE_DANGER, "%s is not a file: choose another name.",
                         save_job->path);
    else if (overwrite_hits_input(save_job->path, app->options->file_name) ||
             overwrite_hits_input(save_job->path, app->options->record_path) ||
             !overwrite_check(save_job->path, true, NULL))
        app_show_message(app, ROLE_DANGER, "%s is in use: choose another name.", save_job->path);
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

bool save_job_finish(SaveJob *save_job, GError **error)
{
    if (save_job->thread != NULL)
        g_thread_join(g_steal_pointer(&save_job->thread));
    if (save_job->error == NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&save_job->error));
    return false;
}

void save_job_check(App *app)
{
    SaveJob *save_job = &app->save_job;
    if (save_job->thread == NULL)
        return;
    g_autoptr(GError) error = NULL;
    if (!atomic_load(&save_job->done))
        app_wake_at(app, app->now_ns + CHECK_NS);
    else if (save_job_finish(save_job, &error))
        app_show_message(app, ROLE_GOOD, "Wrote %s", save_job->path);
    else
        app_show_message(app, ROLE_DANGER, "%s", error->message);
}

void save_job_clear(SaveJob *save_job)
{
    save_job_finish(save_job, NULL);
    g_free(save_job->path);
}
