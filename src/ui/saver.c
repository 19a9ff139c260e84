#include "saver.h"

#include <sys/stat.h>

#include "app.h"
#include "drilltop/base/path.h"
#include "drilltop/query/save.h"
#include "drilltop/store/overwrite.h"
#include "widgets/labels.h"

#define CHECK_NS (50 * NS_PER_MS)

static void *save(void *data)
{
    Saver *saver = data;
    const TimeRange range = range_length_ns(saver->range) > 0 ? saver->range : TIME_RANGE_ALL;
    store_save(saver->snapshot, range, saver->path, saver->overwrite, &saver->error);
    g_clear_pointer(&saver->snapshot, store_free);
    atomic_store(&saver->done, true);
    return NULL;
}

static void start(App *app, bool overwrite)
{
    Saver *saver = &app->saver;
    saver->overwrite = overwrite;
    saver->snapshot = store_snapshot(app->store);
    atomic_store(&saver->done, false);
    saver->thread = g_thread_new("save", save, saver);
    app_say(app, ROLE_TEXT, "Writing %s", saver->path);
}

static void overwrite(App *app, G_GNUC_UNUSED const char *text)
{
    start(app, true);
}

static void keep_file(App *app)
{
    app_say(app, ROLE_TEXT, "Nothing was written.");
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
    Saver *saver = &app->saver;
    g_free(saver->path);
    saver->path = path_from(typed);
    struct stat file;
    if (saver->path[0] == '\0')
        keep_file(app);
    else if (stat(saver->path, &file) != 0)
        start(app, false);
    else if (!S_ISREG(file.st_mode))
        app_say(app, ROLE_DANGER, "%s is not a file: choose another name.", saver->path);
    else if (overwrite_hits_input(saver->path, app->options->file_name) ||
             overwrite_hits_input(saver->path, app->options->record_path) ||
             !overwrite_check(saver->path, true, NULL))
        app_say(app, ROLE_DANGER, "%s is in use: choose another name.", saver->path);
    else
        prompt_ask(&app->prompt, &overwrite_prompt, "The file exists. Overwrite? (y/n)", typed);
}

static const PromptClass name_prompt = {.accepted = accept_name};

void saver_ask(App *app, TimeRange range)
{
    const TimeRange span = store_span(app->store);
    if (app->saver.thread != NULL) {
        app_say(app, ROLE_WARNING, "Still writing %s", app->saver.path);
    } else if (range_length_ns(span) == 0) {
        app_say(app, ROLE_WARNING, "There is nothing to write yet.");
    } else {
        const bool part = range_length_ns(range) > 0;
        app->saver.range = range;
        const ShortText name =
            label_date(app->store, part ? range.from_ns : span.from_ns, "%Y%m%d-%H%M%S.drill");
        prompt_ask(&app->prompt, &name_prompt,
                   part ? "Write the selection to:" : "Write all history to:", name.text);
    }
}

bool saver_finish(Saver *saver, GError **error)
{
    if (saver->thread != NULL)
        g_thread_join(g_steal_pointer(&saver->thread));
    if (saver->error == NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&saver->error));
    return false;
}

void saver_check(App *app)
{
    Saver *saver = &app->saver;
    if (saver->thread == NULL)
        return;
    g_autoptr(GError) error = NULL;
    if (!atomic_load(&saver->done))
        app_wake_at(app, app->now_ns + CHECK_NS);
    else if (saver_finish(saver, &error))
        app_say(app, ROLE_GOOD, "Wrote %s", saver->path);
    else
        app_say(app, ROLE_DANGER, "%s", error->message);
}

void saver_clear(Saver *saver)
{
    saver_finish(saver, NULL);
    g_free(saver->path);
}
