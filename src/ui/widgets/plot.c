#include "plot.h"

#include <math.h>

#include "drilltop/base/text.h"

#define DOT_ROWS 4
#define BRAILLE_BLANK 0x2800

/* Few steps, so that the scale seldom changes. Bytes step in multiples of 1024. */
static double round_up(double value, Unit unit)
{
    static const double steps[] = {1, 1.25, 2, 3, 5, 7.5, 10};
    if (value <= 0)
        return 0;
    if (unit == UNIT_BYTES || unit == UNIT_BYTES_PER_SECOND)
        return exp2(ceil(log2(value)));
    const double power = pow(10, floor(log10(value)));
    size_t step = 0;
    while (step + 1 < G_N_ELEMENTS(steps) && steps[step] * power < value)
        step++;
    return unit == UNIT_COUNT ? ceil(steps[step] * power) : steps[step] * power;
}

/* Quantities that never come near zero, so that a scale from zero would flatten their changes. */
static bool has_floating_baseline(Unit unit)
{
    return unit == UNIT_BYTES || unit == UNIT_CELSIUS || unit == UNIT_VOLTS;
}

/* Boards report limits such as 65261 °C for ones that were never set. */
static bool in_reach(double limit, double highest)
{
    return limit != 0 && fabs(limit) <= 8 * fmax(fabs(highest), 1);
}

PlotScale plot_scale(const double *values, size_t count, const Metric *metric, double min_high)
{
    double lowest = NAN;
    double highest = NAN;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            lowest = fmin(lowest, values[i]);
            highest = fmax(highest, values[i]);
        }
    }
    if (isnan(highest))
        lowest = highest = 0;
    const double limit = metric->high != 0 ? metric->high : metric->critical;
    if (in_reach(limit, highest))
        highest = fmax(highest, limit);
    if (has_floating_baseline(metric->unit) && lowest > 0) {
        const double step = round_up(fmax(highest - lowest, highest / 16) / 4, metric->unit);
        return (PlotScale){fmax(floor(lowest / step) - 1, 0) * step,
                           (floor(highest / step) + 1) * step};
    }
    const double high = round_up(fmax(highest, min_high), metric->unit);
    return (PlotScale){lowest < 0 ? -round_up(-lowest, metric->unit) : 0, high > 0 ? high : 1};
}

/* How many of `steps` the value fills: none for a gap, and at least one otherwise. */
static int level_of(double value, PlotScale scale, int steps)
{
    if (!isfinite(value))
        return 0;
    const double share = (value - scale.low) / (scale.high - scale.low);
    return 1 + (int)lround(fmin(fmax(share, 0), 1) * (steps - 1));
}

static gunichar glyph_for(int left, int right, bool ascii)
{
    static const gunichar left_dots[DOT_ROWS + 1] = {0, 0x40, 0x44, 0x46, 0x47};
    static const gunichar right_dots[DOT_ROWS + 1] = {0, 0x80, 0xa0, 0xb0, 0xb8};
    left = CLAMP(left, 0, DOT_ROWS);
    right = CLAMP(right, 0, DOT_ROWS);
    if (ascii)
        return (gunichar) " _.:#"[MAX(left, right)];
    return BRAILLE_BLANK + left_dots[left] + right_dots[right];
}

void plot_draw(Canvas *canvas, Rect area, const double *values, PlotScale scale, Role role)
{
    for (int x = 0; x < area.width; x++) {
        int left = level_of(values[2 * (size_t)x], scale, area.height * DOT_ROWS);
        int right = level_of(values[2 * (size_t)x + 1], scale, area.height * DOT_ROWS);
        for (int row = 0; row < area.height && (left > 0 || right > 0); row++) {
            /* ROLE_HEAT asks for colours that rise with the height. */
            const Role shade =
                role != ROLE_HEAT ? role : role + (unsigned)(row * HEAT_ROLES / area.height);
            canvas_put(canvas, area.x + x, area.y + area.height - 1 - row, shade,
                       glyph_for(left, right, canvas->ascii));
            left -= DOT_ROWS;
            right -= DOT_ROWS;
        }
    }
}

static bool is_blank(const Canvas *canvas, int x, int y)
{
    const ScreenCell *cell = canvas_row(canvas, y) + x;
    return cell->glyph == ' ' && cell->role == ROLE_TEXT;
}

void plot_note(Canvas *canvas, Rect area, Role role, const char *text)
{
    const int width = (int)text_width(text);
    int blanks = 0;
    for (int x = area.x; x < area.x + area.width && area.height > 0; x++) {
        blanks = is_blank(canvas, x, area.y) ? blanks + 1 : 0;
        if (blanks == width) {
            canvas_text(canvas, &(Rect){x - width + 1, area.y, width, 1}, role, text);
            return;
        }
    }
}

void plot_draw_limits(Canvas *canvas, Rect area, const Metric *metric, PlotScale scale)
{
    const struct {
        const char *name;
        double value;
        Role role;
    } limits[] = {
        {"critical", metric->critical, ROLE_DANGER},
        {"high", metric->high, ROLE_WARNING},
        {"low", metric->low, ROLE_WARNING},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *legend =
            g_strdup_printf(" %s %s ", limits[i].name,
                            unit_format(metric->unit, limits[i].value, canvas->ascii).text);
        if (in_reach(limits[i].value, scale.high))
            plot_note(canvas, area, limits[i].role, legend);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(limits) && area.height > 0; i++) {
        const double value = limits[i].value;
        if (value == 0 || value < scale.low || value > scale.high)
            continue;
        const int level = level_of(value, scale, area.height * DOT_ROWS);
        const int y = area.y + area.height - 1 - (level - 1) / DOT_ROWS;
        for (int x = area.x; x < area.x + area.width; x++)
            if (is_blank(canvas, x, y))
                canvas_put(canvas, x, y, limits[i].role, U'╌');
    }
}

void plot_draw_heat(Canvas *canvas, int x, int y, double percent)
{
    static const gunichar shades[HEAT_ROLES] = {U'▂', U'▃', U'▅', U'▇'};
    static const double from_percent[HEAT_ROLES] = {10, 35, 60, 85};
    if (isnan(percent))
        return;
    unsigned level = HEAT_ROLES;
    while (level > 0 && percent < from_percent[level - 1])
        level--;
    if (level == 0)
        canvas_put(canvas, x, y, ROLE_LINE, U'·');
    else
        canvas_put(canvas, x, y, ROLE_HEAT + level - 1, shades[level - 1]);
}

Role plot_heat_role(double share)
{
    return ROLE_HEAT + MIN((unsigned)(sqrt(share) * HEAT_ROLES), HEAT_ROLES - 1);
}

void plot_draw_bar(Canvas *canvas, Rect *line, int width, uint64_t part, uint64_t whole)
{
    Rect bar = rect_take_left(line, width);
    const double share = fmin((double)part / (double)MAX(whole, 1), 1);
    const Role role = plot_heat_role(share);
    const int eighths = (int)ceil(share * bar.width * 8);
    canvas_fill(canvas, rect_take_left(&bar, eighths / 8), role, U'█');
    /* The blocks that fill seven to one eighths from the left follow the full one. */
    if (eighths % 8 > 0 && bar.height > 0)
        canvas_put(canvas, bar.x, bar.y, role,
                   canvas->ascii ? '|' : U'█' + (gunichar)(8 - eighths % 8));
}
