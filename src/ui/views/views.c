#include "views.h"

const ViewClass *const ALL_VIEWS[] = {
    &charts_view, &chooser_view, &help_view, &notices_view, &output_view, &profiles_view, NULL,
};
