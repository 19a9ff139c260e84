/*
 * Texts that several views share: times, shares, totals and notes. Like all widgets, they draw what
 * they are given on a Canvas, and know nothing of the App or of views.
 */
#pragma once

#include "../state/query_cache.h"
#include "../terminal/canvas.h"

/* Stands in for a result that is not ready. */
#define CAPTION_READING "Reading..."
/* For caption_date(): "Nov 14". */
#define CAPTION_DAY "%b %-d"

/* The local time, in a format of g_date_time_format(). */
ShortText caption_date(const Store *store, uint64_t time_ns, const char *format);
/* "14:03:07", with as many decimals as tell apart times that are `step_ns` apart. */
ShortText caption_clock(const Store *store, uint64_t time_ns, uint64_t step_ns);
/* Whether the store has more than one day, so that a time alone is not enough. */
bool caption_needs_day(const Store *store);
/* "Nov 14 " before `clock`. */
ShortText caption_with_day(const Store *store, uint64_t time_ns, ShortText clock);
/* "250 ms", "1.5 s", "5 min" */
ShortText caption_duration(uint64_t length_ns);
/* "91.2%" */
ShortText caption_share(uint64_t part, uint64_t whole);

/* "14:03:00.2 – 14:03:04.0 (3.8 s)", with the day where it is needed. */
void caption_draw_window(Canvas *canvas, Rect *line, const Store *store, TimeRange window);
/* "cpu: 1.2 s, 1,204 samples, 12 lost, 3 truncated". On a short line, the weight is left out. */
void caption_draw_totals(Canvas *canvas, Rect *line, const CachedTally *cached);
/* Takes a line from the area for who held the CPUs, or for how much idling is left out. */
void caption_draw_context(Canvas *canvas, Rect *area, const CachedTally *cached);
/* Blanks the area, and says that its result is not ready. */
void caption_draw_reading(Canvas *canvas, Rect area);
/* Writes a remark, which may be NULL, at the bottom of `area`, and cuts that off. */
void caption_draw_note(Canvas *canvas, Rect *area, Role role, const char *text);
/* Says why there is nothing to show, and returns true; or returns false where there is. */
bool caption_draw_no_samples(Canvas *canvas, Rect area, const CachedTally *cached);
/* The name, then marks for a function that is recursive or inlined. `function` may be NULL. */
void caption_draw_function(Canvas *canvas, Rect column, const char *name, const Function *function,
                           bool matches);

/* Whether the text holds the search, in any letter case. An empty search is in no text. */
bool search_matches(const char *text, const char *search);
