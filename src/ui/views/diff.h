/* A window beside its baseline: the chosen one, or else the stretch before it. */
#pragma once

#include "../app/app.h"

/* Says why, and opens nothing, where there is no baseline. */
void diff_open(App *app, const Scope *scope);
