/*
 * A view fills the screen between the header and the footer (app/view.h). The charts are the first.
 * From them the user opens a window of time (window.h) or a diff (diff.h), which need a scope. The
 * views below need none, and open from anywhere by their key. A new one is also listed in views.c.
 */
#pragma once

#include "../app/view.h"

extern const ViewClass charts_view;
extern const ViewClass chooser_view;
extern const ViewClass help_view;
extern const ViewClass notices_view;
extern const ViewClass output_view;
extern const ViewClass profiles_view;

/* For app_init(). */
extern const ViewClass *const ALL_VIEWS[];
