/* The views that can be opened from anywhere. A new one is declared here and listed in views.c. */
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
