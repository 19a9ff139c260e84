#include "app.h"

#include "bars.h"

#define MESSAGE_NS (6 * NS_PER_S)

static void free_view(void *data)
{
    View *view = data;
    if (view->class->close != NULL)
        view->class->close(view);
    g_string_free(view->search, TRUE);
    g_free(view->state);
    g_free(view);
}

static bool should_interrupt(void *user)
{
    App *app = user;
    if (app->interruptions > 0 ||
        (app->out_of_time != NULL && app->out_of_time(app->out_of_time_user)))
        app->interruptions++;
    return app->interruptions > 0;
}

void app_init(App *app, const UiOptions *options, const ViewClass *const *view_classes)
{
    *app = (App){
        .options = options,
        .view_classes = view_classes,
        .store = options->store,
        .code_loader = code_loader_new(&options->symbols, options->source_dirs),
        .views = g_ptr_array_new_with_free_func(free_view),
        .prompt = {.text = g_string_new(NULL)},
        .output = options->command_output_fd >= 0 ? output_new() : NULL,
    };
    store_set_interrupt(app->store, should_interrupt, app);
    /* A replay that starts empty is coming down a pipe. */
    const bool piped = options->feed != NULL && range_length_ns(store_span(app->store)) == 0;
    timeline_init(&app->timeline, app->store, options->live || options->follow || piped,
                  options->selection);
    charts_init(&app->charts, app->store, options->charts);
    charts_update(&app->charts);
    if (options->focus != NULL)
        charts_show(&app->charts, options->focus);
    app_open(app, view_classes[0]);
}

void app_clear(App *app)
{
    store_set_interrupt(app->store, NULL, NULL);
    save_job_clear(&app->save_job);
    alerts_clear(&app->alerts);
    g_ptr_array_unref(app->views);
    cached_tally_clear(&app->latest_tally);
    code_loader_free(app->code_loader);
    charts_clear(&app->charts);
    canvas_clear(&app->canvas);
    g_string_free(app->prompt.text, TRUE);
    g_clear_pointer(&app->output, output_free);
    g_free(app->message);
}

View *app_view(const App *app)
{
    return app->views->pdata[app->views->len - 1];
}

View *app_open(App *app, const ViewClass *class)
{
    View *view = g_new(View, 1);
    *view = (View){class, g_malloc0(class->state_bytes), g_string_new(NULL)};
    g_ptr_array_add(app->views, view);
    if (class->open != NULL)
        class->open(view, app);
    return view;
}

void app_close_view(App *app)
{
    if (app->views->len > 1)
        g_ptr_array_remove_index(app->views, app->views->len - 1);
}

void app_return_to_charts(App *app)
{
    g_ptr_array_set_size(app->views, 1);
}

void app_show_message(App *app, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(app->message);
    app->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    app->message_role = role;
    app->message_until_ns = clock_now_ns() + MESSAGE_NS;
}

void app_wake_at(App *app, uint64_t time_ns)
{
    app->wake_ns = MIN(app->wake_ns, time_ns);
}

Scope app_scope(App *app, const Scope *scope)
{
    Scope chosen = *scope;
    if (app->profile != NULL)
        chosen.profile = app->profile;
    app->in_view = scope_query(&chosen, app->store).profile;
    return chosen;
}

bool app_update_tally(App *app, CachedTally *cached, const Scope *scope)
{
    const Scope chosen = app_scope(app, scope);
    const bool fresh = cached_tally_update(cached, &app->latest_tally, app->store, &chosen,
                                           app->names_revision, app->now_ns);
    app_wake_at(app, cached->due_ns);
    return fresh;
}

static void set_search(App *app, const char *text)
{
    View *view = app_view(app);
    g_string_assign(view->search, text);
    view->class->searched(view, app);
}

static void cancel_search(App *app)
{
    set_search(app, "");
}

static const PromptClass search_prompt = {.changed = set_search, .cancelled = cancel_search};

static void toggle_view(App *app, Request request)
{
    const Request showing = app_view(app)->class->opened_by;
    for (size_t i = 0; app->view_classes[i] != NULL; i++) {
        if (request == REQUEST_NONE || app->view_classes[i]->opened_by != request)
            continue;
        if (showing != REQUEST_NONE)
            app_close_view(app);
        if (showing != request)
            app_open(app, app->view_classes[i]);
    }
}

void app_request(App *app, Request request)
{
    View *view = app_view(app);
    if (request == REQUEST_BACK && view->search->len > 0) {
        cancel_search(app);
        return;
    }
    if (view->class->request != NULL && view->class->request(view, app, request))
        return;
    switch (request) {
    case REQUEST_BACK:
        app_close_view(app);
        break;
    case REQUEST_SEARCH:
        if (view->class->searched != NULL) {
            cancel_search(app);
            prompt_ask(&app->prompt, &search_prompt, "Search:", "");
        }
        break;
    case REQUEST_WRITE:
        save_job_ask(app, app->timeline.selection);
        break;
    case REQUEST_REDRAW:
        app->repaint = true;
        break;
    case REQUEST_QUIT:
        app->quit = true;
        break;
    default:
        toggle_view(app, request);
    }
}

void app_input(App *app, const InputEvent *input)
{
    View *view = app_view(app);
    app->interruptions = 0;
    if (input->key == INPUT_NONE)
        return;
    if (input->key != INPUT_MOUSE || input->mouse.action == MOUSE_PRESS)
        g_clear_pointer(&app->message, g_free);
    if (app->prompt.class != NULL) {
        if (app->prompt.class == &search_prompt &&
            (input->key == INPUT_UP || input->key == INPUT_DOWN))
            app_request(app, keymap_request(input->key));
        else
            prompt_key(&app->prompt, app, input->key);
    } else if (input->key != INPUT_MOUSE) {
        app_request(app, keymap_request(input->key));
    } else if (view->class->mouse != NULL) {
        view->class->mouse(view, app, &input->mouse);
    }
}

int app_next_input(const App *app, const InputEvent *typed, guint count)
{
    if (count == 0 || !app->waiting)
        return count > 0 ? 0 : -1;
    if (app->prompt.class != NULL)
        return -1;
    for (guint i = 0; i < count; i++) {
        const Request request = keymap_request(typed[i].key);
        if (request == REQUEST_QUIT || (request == REQUEST_BACK && i == 0))
            return (int)i;
        /* These open a prompt, in which a q is only a letter. */
        if (request == REQUEST_SEARCH || request == REQUEST_WRITE)
            break;
    }
    return -1;
}

bool app_add_chunk(App *app, Chunk *chunk)
{
    const uint8_t kind = chunk_info(chunk)->kind;
    store_add_chunk(app->store, chunk);
    alerts_note_chunk(&app->alerts, chunk);
    if (kind == CHUNK_NAMES)
        app->names_revision++;
    if (kind == CHUNK_LOSSES)
        app->stats.more_losses = true;
    /* While data comes in, only counters cause a frame. New samples and names show with it. */
    return !app->timeline.growing || kind == CHUNK_METRICS || kind == CHUNK_META ||
           kind == CHUNK_END;
}

/* A mere notice, such as having no sensors, shows once. Warnings stay in the charts' banner. */
static void show_notice(App *app)
{
    const Notice *notice = NULL;
    while (app->message == NULL && (notice = store_notice(app->store, app->notices_shown))) {
        app->notices_shown++;
        if (!notice->warning && app->options->live)
            app_show_message(app, ROLE_FAINT, "%s", notice->text);
    }
}

static void draw_message(App *app, Rect body)
{
    if (app->now_ns >= app->message_until_ns)
        g_clear_pointer(&app->message, g_free);
    show_notice(app);
    if (app->message == NULL)
        return;
    app_wake_at(app, app->message_until_ns);
    g_autoptr(GPtrArray) lines = canvas_wrap(&app->canvas, app->message, body.width - 1);
    Rect area = rect_take_bottom(&body, (int)lines->len);
    canvas_fill(&app->canvas, area, ROLE_TEXT, ' ');
    canvas_backdrop(&app->canvas, area, ROLE_BAR);
    rect_take_left(&area, 1);
    canvas_paragraph(&app->canvas, &area, app->message_role, app->message);
}

void app_draw(App *app, uint64_t now_ns)
{
    app->now_ns = now_ns;
    app->wake_ns = UINT64_MAX;
    app->interruptions = 0;
    charts_update(&app->charts);
    save_job_check(app);
    alerts_check(app);
    code_loader_tidy(app->code_loader, now_ns);

    Rect body = {0, 0, app->canvas.width, app->canvas.height};
    const Rect header = rect_take_top(&body, 1);
    const Rect footer = rect_take_bottom(&body, 1);
    View *view = app_view(app);
    app->waiting = false;
    view->class->draw(view, app, body);
    draw_message(app, body);
    bars_draw_header(app, header);
    if (app->prompt.class != NULL)
        prompt_draw(&app->prompt, &app->canvas, footer);
    else
        bars_draw_footer(app, footer);
    if (app->interruptions > 0)
        app_wake_at(app, 0);
}
