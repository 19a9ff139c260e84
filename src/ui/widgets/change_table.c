#include "change_table.h"

#include <math.h>

#include "captions.h"

#define AMOUNT_COLUMNS 11
#define RATIO_COLUMNS 5
#define VERDICT_COLUMNS 7
#define NAME_MAX_COLUMNS 64

Role change_role(double before, double after, Verdict verdict)
{
    return verdict != VERDICT_REAL ? ROLE_FAINT : after > before ? ROLE_DANGER : ROLE_GOOD;
}

static void draw_heading(Canvas *canvas, Rect line, const char *name)
{
    canvas_number(canvas, &line, AMOUNT_COLUMNS, ROLE_FAINT, "before");
    canvas_number(canvas, &line, AMOUNT_COLUMNS, ROLE_FAINT, "after");
    canvas_number(canvas, &line, AMOUNT_COLUMNS, ROLE_FAINT, "change");
    rect_take_left(&line, RATIO_COLUMNS + 1);
    canvas_column(canvas, &line, VERDICT_COLUMNS, ROLE_FAINT, "verdict");
    canvas_text(canvas, &line, ROLE_FAINT, name);
}

static void draw_figures(Canvas *canvas, Rect *line, const ShortText amounts[3], double before,
                         double after, Verdict verdict)
{
    const Role role = change_role(before, after, verdict);
    for (size_t i = 0; i < 3; i++)
        canvas_number(canvas, line, AMOUNT_COLUMNS,
                      i < 2 && verdict == VERDICT_REAL ? ROLE_TEXT : role, amounts[i].text);
    canvas_number(canvas, line, RATIO_COLUMNS, role, diff_format_ratio(before, after).text);
    canvas_column(canvas, line, VERDICT_COLUMNS, role, diff_verdict_name(verdict));
}

void change_table_draw(Canvas *canvas, Rect area, const GArray *changes, Grouping grouping,
                       const Profile *profile, RowList *list)
{
    g_autofree char *title = grouping_title(grouping);
    draw_heading(canvas, rect_take_line(&area), title);
    list_layout(list, changes->len, area);
    Rect line;
    for (guint i = list->top; list_line(list, canvas, i, &line); i++) {
        const Change *change = &g_array_index(changes, Change, i);
        const ShortText amounts[] = {
            diff_format_rate(profile, change->before, false, canvas->ascii),
            diff_format_rate(profile, change->after, false, canvas->ascii),
            diff_format_rate(profile, change->after - change->before, true, canvas->ascii),
        };
        draw_figures(canvas, &line, amounts, change->before, change->after, change->verdict);
        if (grouping.by == GROUP_FUNCTION && line.width > 48) {
            Rect module =
                rect_take_right(&line, MAX(line.width / 3, line.width - NAME_MAX_COLUMNS));
            canvas_text(canvas, &module, ROLE_FAINT, change->row.module);
            rect_take_right(&line, 1);
        }
        g_autofree char *name = grouping_value(grouping, &change->row);
        caption_draw_function(canvas, line, name, change->row.function, false);
    }
}

void change_table_draw_metrics(Canvas *canvas, Rect area, const GArray *changes, RowList *list)
{
    draw_heading(canvas, rect_take_line(&area), "metric");
    list_layout(list, changes->len, area);
    Rect line;
    for (guint i = list->top; list_line(list, canvas, i, &line); i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        const Unit unit = change->metric->unit;
        const double rise = change->after - change->before;
        ShortText signed_rise = {""};
        g_snprintf(signed_rise.text, sizeof signed_rise.text, "%s%.20s",
                   rise > 0   ? "+"
                   : rise < 0 ? "-"
                              : "",
                   unit_format(unit, fabs(rise), canvas->ascii).text);
        const ShortText amounts[] = {
            unit_format(unit, change->before, canvas->ascii),
            unit_format(unit, change->after, canvas->ascii),
            signed_rise,
        };
        draw_figures(canvas, &line, amounts, change->before, change->after,
                     change->significant ? VERDICT_REAL : VERDICT_NOISE);
        canvas_printf(canvas, &line, ROLE_TEXT, "%s  ", change->metric->name);
        canvas_text(canvas, &line, ROLE_FAINT, change->metric->title);
    }
}
