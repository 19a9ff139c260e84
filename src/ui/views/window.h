/* A window of time on the whole screen, with a tab for each way to look at its samples. */
#pragma once

#include "../app/app.h"
#include "drilltop/query/hotspots.h"

/* Opens at the tab that `request` asks for. Returns false, and opens none, if no tab answers it. */
bool window_open(App *app, const Scope *scope, Request request, GroupBy group);
