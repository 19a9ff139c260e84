/* Descriptions for tests that make up samples of drilltop's own profiles. */
#pragma once

#include "store/format/version1.h"

/* With the title, traits, labels and parts that the reader gives a profile of that name. */
static inline Profile known_profile(const char *name, const char *source, Unit unit)
{
    Profile profile = {name, source, unit};
    version1_describe(&profile);
    return profile;
}
