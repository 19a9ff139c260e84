#include "captions.h"

#include "drilltop/base/text.h"
#include "drilltop/query/calltree.h"

static ShortText format_wall(int64_t wall_ns, const char *format)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(wall_ns / (int64_t)NS_PER_S);
    g_autofree char *text = date != NULL ? g_date_time_format(date, format) : NULL;
    ShortText caption;
    g_strlcpy(caption.text, text != NULL ? text : "?", sizeof caption.text);
    return caption;
}

ShortText caption_date(const Store *store, uint64_t time_ns, const char *format)
{
    return format_wall(store_wall_ns(store, time_ns), format);
}

ShortText caption_clock(const Store *store, uint64_t time_ns, uint64_t step_ns)
{
    const int64_t wall_ns = store_wall_ns(store, time_ns);
    ShortText caption = format_wall(wall_ns, "%T");
    if (step_ns >= NS_PER_S)
        return caption;
    const size_t decimals = step_ns >= 500 * NS_PER_MS ? 1 : step_ns >= 10 * NS_PER_MS ? 2 : 3;
    char fraction[8];
    g_snprintf(fraction, sizeof fraction, ".%03u",
               (unsigned)((uint64_t)wall_ns % NS_PER_S / NS_PER_MS));
    fraction[1 + decimals] = '\0';
    g_strlcat(caption.text, fraction, sizeof caption.text);
    return caption;
}

static bool same_day(const Store *store, TimeRange range)
{
    return strcmp(caption_date(store, range.from_ns, "%F").text,
                  caption_date(store, range.to_ns, "%F").text) == 0;
}

bool caption_needs_day(const Store *store)
{
    return !same_day(store, store_span(store));
}

ShortText caption_with_day(const Store *store, uint64_t time_ns, ShortText clock)
{
    ShortText caption = caption_date(store, time_ns, CAPTION_DAY " ");
    g_strlcat(caption.text, clock.text, sizeof caption.text);
    return caption;
}

ShortText caption_duration(uint64_t length_ns)
{
    static const struct {
        const char *name;
        double ms;
        double from_ms;
    } units[] = {{"days", 864e5, 1728e5},
                 {"h", 36e5, 36e5},
                 {"min", 6e4, 12e4},
                 {"s", 1e3, 999.5},
                 {"ms", 1, 0}};
    const double ms = (double)length_ns / (double)NS_PER_MS;
    size_t unit = 0;
    while (ms < units[unit].from_ms)
        unit++;
    ShortText caption;
    g_snprintf(caption.text, sizeof caption.text, "%.3g %s", ms / units[unit].ms, units[unit].name);
    return caption;
}

ShortText caption_share(uint64_t part, uint64_t whole)
{
    ShortText caption = {"-"};
    if (part > 0 && whole > 0)
        g_snprintf(caption.text, sizeof caption.text, "%.1f%%",
                   100.0 * (double)part / (double)whole);
    if (strcmp(caption.text, "0.0%") == 0)
        return (ShortText){"<0.1%"};
    return caption;
}

void caption_draw_window(Canvas *canvas, Rect *line, const Store *store, TimeRange window)
{
    const uint64_t step_ns = range_length_ns(window) / 4;
    ShortText from = caption_clock(store, window.from_ns, step_ns);
    ShortText to = caption_clock(store, window.to_ns, step_ns);
    if (caption_needs_day(store)) {
        from = caption_with_day(store, window.from_ns, from);
        to = same_day(store, window) ? to : caption_with_day(store, window.to_ns, to);
    }
    canvas_text(canvas, line, ROLE_TITLE, from.text);
    canvas_symbols(canvas, line, ROLE_FAINT, " – ");
    canvas_text(canvas, line, ROLE_TITLE, to.text);
    canvas_printf(canvas, line, ROLE_FAINT, " (%s)",
                  caption_duration(range_length_ns(window)).text);
}

static void append_count(GString *text, uint64_t count, const char *what)
{
    if (count > 0)
        g_string_append_printf(text, ", %s %s", unit_format_exact(count).text, what);
}

void caption_draw_totals(Canvas *canvas, Rect *line, const CachedTally *cached)
{
    if (cached->tally == NULL)
        return;
    const TallyTotals *totals = tally_totals(cached->tally);
    g_autoptr(GString) flaws = g_string_new(NULL);
    append_count(flaws, totals->losses.lost, "lost");
    append_count(flaws, totals->losses.throttled, "skipped");
    append_count(flaws, totals->truncated, "truncated");
    append_count(flaws, totals->thinned, "thinned");
    /* An exact profile's rows are sums, and their number tells nothing. */
    const bool exact = cached->profile->exact && totals->samples > 0;
    g_autofree char *samples =
        exact ? g_strdup("exact")
              : g_strdup_printf("%s sample%s", unit_format_exact(totals->samples).text,
                                totals->samples == 1 ? "" : "s");
    const ShortText weight =
        exact && cached->profile->unit == UNIT_COUNT
            ? unit_format_exact(totals->weight)
            : unit_format(cached->profile->unit, (double)totals->weight, canvas->ascii);
    canvas_printf(canvas, line, ROLE_ACCENT, "%s: ", cached->name);
    if (totals->samples > 0 &&
        (int)(strlen(weight.text) + 2 + strlen(samples) + flaws->len) <= line->width)
        canvas_printf(canvas, line, ROLE_TEXT, "%s, ", weight.text);
    canvas_text(canvas, line, ROLE_TEXT, samples);
    canvas_text(canvas, line, ROLE_WARNING, flaws->str);
}

void caption_draw_context(Canvas *canvas, Rect *area, const CachedTally *cached)
{
    if (area->height < 3 || (cached->holders == NULL && cached->idle_weight == 0))
        return;
    Rect line = rect_take_top(area, 1);
    if (cached->holders != NULL) {
        canvas_text(canvas, &line, ROLE_FAINT, " CPUs held by ");
        canvas_text(canvas, &line, ROLE_TEXT, cached->holders);
    } else {
        canvas_printf(
            canvas, &line, ROLE_FAINT, " Idle threads slept %s more",
            unit_format(UNIT_NANOSECONDS, (double)cached->idle_weight, canvas->ascii).text);
        const ProfilePart *part = NULL;
        for (uint32_t i = 0; (part = profile_part(cached->profile, i)) != NULL; i++)
            if (part->with_idle && part->label == NULL && part->kernel_prefixes == NULL)
                break;
        if (part != NULL)
            canvas_printf(canvas, &line, ROLE_FAINT, "; %s shows them.", part->name);
    }
}

static void draw_absence(Canvas *canvas, Rect area, const char *text)
{
    rect_take_top(&area, area.height > 2);
    rect_take_left(&area, 3);
    canvas_paragraph(canvas, &area, ROLE_FAINT, text);
}

void caption_draw_reading(Canvas *canvas, Rect area)
{
    canvas_fill(canvas, area, ROLE_TEXT, ' ');
    canvas_backdrop(canvas, area, ROLE_TEXT);
    draw_absence(canvas, area, CAPTION_READING);
}

void caption_draw_note(Canvas *canvas, Rect *area, Role role, const char *text)
{
    if (text == NULL)
        return;
    g_autoptr(GPtrArray) lines = canvas_wrap(canvas, text, area->width - 1);
    Rect place = rect_take_bottom(area, MIN((int)lines->len, area->height / 4));
    rect_take_left(&place, 1);
    canvas_paragraph(canvas, &place, role, text);
}

bool caption_draw_no_samples(Canvas *canvas, Rect area, const CachedTally *cached)
{
    if (cached_tally_has_samples(cached))
        return false;
    draw_absence(canvas, area,
                 !cached->ready        ? CAPTION_READING
                 : cached->in_downtime ? "Nothing was recorded at this time."
                 : cached->tally == NULL
                     ? "Nothing was sampled, so there are only charts. Press m to see why."
                     : "No samples here. Press P for what each process used, or e for a profile.");
    return true;
}

void caption_draw_function(Canvas *canvas, Rect column, const char *name, const Function *function,
                           bool matches)
{
    const bool recursive = function != NULL && function->recursive;
    const bool inlined = function != NULL && function->inlined;
    const char *inline_mark = column.width >= 40 ? " (inlined)" : " (i)";
    const int marks = (recursive ? 2 : 0) + (inlined ? (int)strlen(inline_mark) : 0);
    const int reserved = rect_take_right(&column, column.width > 2 * marks ? marks : 0).width;
    canvas_name(canvas, &column,
                matches                        ? ROLE_MATCH
                : function_is_kernel(function) ? ROLE_KERNEL
                                               : ROLE_TEXT,
                name);
    column.width += reserved;
    if (recursive)
        canvas_symbols(canvas, &column, ROLE_WARNING, " ↻");
    if (inlined)
        canvas_symbols(canvas, &column, ROLE_FAINT, inline_mark);
}

bool search_matches(const char *text, const char *search)
{
    return search[0] != '\0' && text_contains(text, search);
}
