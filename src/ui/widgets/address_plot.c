#include "address_plot.h"

#include <inttypes.h>
#include <math.h>

#include "captions.h"
#include "plot.h"

#define SCALE_COLUMNS 7
#define MIN_RANGE_BYTES 16

void address_plot_clear(AddressPlot *plot)
{
    g_clear_pointer(&plot->buckets, g_array_unref);
}

void address_plot_aim(AddressPlot *plot, const Sites *sites, const Routine *routine, bool by_total,
                      uint64_t address)
{
    address_plot_clear(plot);
    plot->sites = sites;
    plot->routine = routine;
    plot->by_total = by_total;
    if (address == 0 && plot->range.end != 0)
        return;
    plot->range = histogram_routine_range(routine);
    plot->cursor = CLAMP(address, plot->range.start, plot->range.end - 1);
}

static const Bucket *buckets_of(AddressPlot *plot)
{
    if (plot->buckets == NULL)
        plot->buckets = histogram_count(plot->sites, plot->routine, plot->range,
                                        (uint32_t)MAX(plot->bars.width, 1));
    return (const void *)plot->buckets->data;
}

const Bucket *address_plot_chosen(const AddressPlot *plot)
{
    for (guint i = 0; plot->buckets != NULL && i < plot->buckets->len; i++)
        if (address_range_holds(g_array_index(plot->buckets, Bucket, i).range, plot->cursor))
            return &g_array_index(plot->buckets, Bucket, i);
    return NULL;
}

static uint64_t height_of(const AddressPlot *plot, const Bucket *bucket)
{
    return plot->by_total ? bucket->heat.total : bucket->heat.self;
}

/* The columns of a bucket. Few buckets share the width between them. */
static Rect bar_of(const AddressPlot *plot, guint index)
{
    const int count = (int)MAX(plot->buckets->len, 1);
    const int left = plot->bars.width * (int)index / count;
    const int right = plot->bars.width * ((int)index + 1) / count;
    return (Rect){plot->bars.x + left, plot->bars.y, right - left, plot->bars.height};
}

static void draw_bar(Canvas *canvas, Rect bar, double share, bool chosen)
{
    const Role role = plot_heat_role(share);
    const int eighths = (int)ceil(share * bar.height * 8);
    canvas_fill(canvas, rect_take_bottom(&bar, eighths / 8), role, U'█');
    if (eighths % 8 > 0)
        canvas_fill(canvas, rect_take_bottom(&bar, 1), role,
                    canvas->ascii ? '.' : U'▁' + (gunichar)(eighths % 8 - 1));
    /* Only above the bar, which reverse video would turn into a blank. */
    if (chosen)
        canvas_backdrop(canvas, bar, ROLE_CURSOR);
}

/* Each function's name, from its first bar on, as far as the next one leaves room. */
static void draw_names(const AddressPlot *plot, Canvas *canvas, Rect line)
{
    const Bucket *buckets = (const void *)plot->buckets->data;
    int free_x = line.x;
    const Routine *named = NULL;
    for (guint i = 0; i < plot->buckets->len; i++) {
        const int x = bar_of(plot, i).x;
        if (x < free_x || buckets[i].hottest == NULL || buckets[i].hottest->routine == named ||
            height_of(plot, &buckets[i]) <= plot->sites->weight / 200)
            continue;
        named = buckets[i].hottest->routine;
        Rect place = {x, line.y, MIN(line.x + line.width - x, 24), line.height};
        canvas_text(canvas, &place, ROLE_TEXT, named->name);
        free_x = place.x + 1;
    }
}

static void draw_readout(const AddressPlot *plot, Canvas *canvas, Rect line)
{
    const Bucket *bucket = address_plot_chosen(plot);
    rect_take_left(&line, 1);
    canvas_printf(canvas, &line, ROLE_ACCENT, "%" PRIx64 "-%" PRIx64, bucket->range.start,
                  bucket->range.end);
    canvas_printf(canvas, &line, ROLE_TEXT, "  self %s, total %s of the window",
                  caption_share(bucket->heat.self, plot->sites->weight).text,
                  caption_share(bucket->heat.total, plot->sites->weight).text);
    const Site *site = bucket->hottest;
    if (site == NULL)
        return;
    const SourceFrame *level = &site->levels[site->level_count - 1];
    canvas_printf(canvas, &line, ROLE_TITLE, "  %s", site->routine->name);
    if (level->file != NULL)
        canvas_printf(canvas, &line, ROLE_FAINT, "  %s", line_text(level->file, level->line).text);
}

void address_plot_draw(AddressPlot *plot, Canvas *canvas, Rect area)
{
    const Rect readout = rect_take_bottom(&area, 1);
    Rect scale = rect_take_left(&area, SCALE_COLUMNS + 1);
    rect_take_right(&area, 1);
    const Rect names = rect_take_bottom(&area, 1);
    Rect axis = rect_take_bottom(&area, 1);
    const Rect pointer = rect_take_bottom(&area, 1);
    if (area.width != plot->bars.width)
        address_plot_clear(plot);
    plot->bars = area;
    const Bucket *buckets = buckets_of(plot);
    uint64_t highest = 0;
    for (guint i = 0; i < plot->buckets->len; i++)
        highest = MAX(highest, height_of(plot, &buckets[i]));
    for (guint i = 0; i < plot->buckets->len; i++)
        draw_bar(canvas, bar_of(plot, i),
                 (double)height_of(plot, &buckets[i]) / (double)MAX(highest, 1),
                 address_range_holds(buckets[i].range, plot->cursor));
    scale.height = MIN(scale.height, 1);
    canvas_number(canvas, &scale, SCALE_COLUMNS, ROLE_FAINT,
                  caption_share(highest, plot->sites->weight).text);

    canvas_fill(canvas, axis, ROLE_LINE, U'─');
    g_autofree char *end = g_strdup_printf(" %" PRIx64, plot->range.end);
    canvas_text_right(canvas, &axis, ROLE_FAINT, end);
    canvas_printf(
        canvas, &axis, ROLE_FAINT, "%" PRIx64 " in %s, %s a bar ", plot->range.start,
        plot->routine->module_name,
        unit_format(UNIT_BYTES, (double)(buckets->range.end - buckets->range.start), canvas->ascii)
            .text);
    draw_names(plot, canvas, names);
    const int cursor_x = bar_of(plot, (guint)(address_plot_chosen(plot) - buckets)).x;
    canvas_fill(canvas, (Rect){cursor_x, pointer.y, 1, pointer.height}, ROLE_ACCENT, U'▲');
    draw_readout(plot, canvas, readout);
}

/* Shows so many bytes around the cursor, as far as the module goes. */
static void frame_cursor(AddressPlot *plot, uint64_t size_bytes)
{
    const AddressRange whole = histogram_module_range(plot->sites, plot->routine);
    size_bytes = MIN(MAX(size_bytes, MIN_RANGE_BYTES), whole.end - whole.start);
    plot->cursor = CLAMP(plot->cursor, whole.start, whole.end - 1);
    const uint64_t start = plot->cursor - MIN(size_bytes / 2, plot->cursor - whole.start);
    plot->range.start = MIN(start, whole.end - size_bytes);
    plot->range.end = plot->range.start + size_bytes;
    address_plot_clear(plot);
}

/* To the nearest sampled address beyond the chosen bar. */
static void move(AddressPlot *plot, bool right)
{
    buckets_of(plot);
    const AddressRange from = address_plot_chosen(plot)->range;
    const Site *nearest = NULL;
    for (guint i = 0; i < plot->sites->all->len; i++) {
        const Site *site = plot->sites->all->pdata[i];
        if ((right ? site->address >= from.end : site->address < from.start) &&
            (nearest == NULL || (site->address < nearest->address) == right) &&
            routine_shares_module(site->routine, plot->routine))
            nearest = site;
    }
    if (nearest != NULL)
        plot->cursor = nearest->address;
    if (!address_range_holds(plot->range, plot->cursor))
        frame_cursor(plot, plot->range.end - plot->range.start);
}

static void choose_highest(AddressPlot *plot)
{
    const Bucket *highest = buckets_of(plot);
    for (guint i = 1; i < plot->buckets->len; i++)
        if (height_of(plot, &buckets_of(plot)[i]) > height_of(plot, highest))
            highest = &buckets_of(plot)[i];
    plot->cursor = highest->hottest != NULL ? highest->hottest->address : plot->cursor;
}

/* Between the whole module and the function under the cursor. */
static void fit(AddressPlot *plot)
{
    buckets_of(plot);
    const Site *site = address_plot_chosen(plot)->hottest;
    const AddressRange before = plot->range;
    frame_cursor(plot, UINT64_MAX);
    if (before.start != plot->range.start || before.end != plot->range.end)
        return;
    plot->range = histogram_routine_range(site != NULL ? site->routine : plot->routine);
    plot->cursor = CLAMP(site != NULL ? site->address : 0, plot->range.start, plot->range.end - 1);
}

bool address_plot_request(AddressPlot *plot, Request request)
{
    const uint64_t size_bytes = plot->range.end - plot->range.start;
    if (request == REQUEST_LEFT || request == REQUEST_RIGHT) {
        move(plot, request == REQUEST_RIGHT);
    } else if (request == REQUEST_ZOOM_IN) {
        const Bucket *chosen = address_plot_chosen(plot);
        if (chosen != NULL && chosen->hottest != NULL)
            plot->cursor = chosen->hottest->address;
        frame_cursor(plot, size_bytes / 2);
    } else if (request == REQUEST_ZOOM_OUT) {
        frame_cursor(plot, MIN(size_bytes, UINT64_MAX / 2) * 2);
    } else if (request == REQUEST_ZOOM_FIT) {
        fit(plot);
    } else if (request == REQUEST_HOTTEST) {
        choose_highest(plot);
    } else {
        return false;
    }
    return true;
}

bool address_plot_mouse(AddressPlot *plot, const Mouse *mouse)
{
    if (mouse->action == MOUSE_WHEEL_UP || mouse->action == MOUSE_WHEEL_DOWN)
        address_plot_request(plot,
                             mouse->action == MOUSE_WHEEL_UP ? REQUEST_ZOOM_IN : REQUEST_ZOOM_OUT);
    const Bucket *buckets = buckets_of(plot);
    for (guint i = 0; mouse->action == MOUSE_PRESS && i < plot->buckets->len; i++) {
        if (!rect_holds(bar_of(plot, i), mouse->x, mouse->y))
            continue;
        if (address_range_holds(buckets[i].range, plot->cursor))
            return true;
        plot->cursor = buckets[i].range.start;
    }
    return false;
}
