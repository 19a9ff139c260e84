/* Short texts that several views share. */
#pragma once

#include "../canvas.h"
#include "../sums.h"

/* Stands in for a result that is not ready. */
#define LABEL_READING "Reading..."
/* For label_date(): "Nov 14". */
#define LABEL_DAY "%b %-d"

/* The local time, in a format of g_date_time_format(). */
ShortText label_date(const Store *store, uint64_t time_ns, const char *format);
/* "14:03:07", with as many decimals as tell apart times that are `step_ns` apart. */
ShortText label_clock(const Store *store, uint64_t time_ns, uint64_t step_ns);
/* Whether the store has more than one day, so that a time alone is not enough. */
bool label_needs_day(const Store *store);
/* "Nov 14 " before `clock`. */
ShortText label_with_day(const Store *store, uint64_t time_ns, ShortText clock);
/* "250 ms", "1.5 s", "5 min" */
ShortText label_duration(uint64_t length_ns);
/* "91.2%" */
ShortText label_share(uint64_t part, uint64_t whole);

/* "14:03:00.2 – 14:03:04.0 (3.8 s)", with the day where it is needed. */
void labels_draw_window(Canvas *canvas, Rect *line, const Store *store, TimeRange window);
/* "cpu: 1.2 s, 1,204 samples, 3 truncated, 12 lost". The counts outlast the rest on a short line.
 */
void labels_draw_totals(Canvas *canvas, Rect *line, const Sums *sums);
/* Takes a line from the area for who held the CPUs, or for how much idling is left out. */
void labels_draw_context(Canvas *canvas, Rect *area, const Sums *sums);
/* Blanks the area, and says that its result is not ready. */
void labels_draw_reading(Canvas *canvas, Rect area);
/* Writes a remark, which may be NULL, at the bottom of `area`, and cuts that off. */
void labels_draw_note(Canvas *canvas, Rect *area, Role role, const char *text);
/* Says why there is nothing to show, and returns true; or returns false where there is. */
bool labels_draw_no_samples(Canvas *canvas, Rect area, const Sums *sums);
/* The name, then marks for a function that is recursive or inlined. `function` may be NULL. */
void labels_draw_function(Canvas *canvas, Rect column, const char *name, const Function *function,
                          bool matches);
/* The colour of a bar that fills this share, from 0 to 1. */
Role label_heat_role(double share);
/* A bar that fills `share` of the line. */
void labels_draw_bar(Canvas *canvas, Rect line, double share);

/* Whether the text holds the search, in any letter case. An empty search is in no text. */
bool label_matches(const char *text, const char *search);
