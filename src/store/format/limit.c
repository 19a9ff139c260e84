#include "limit.h"

#define LIMIT_NOTICE(name, text) \
    [LIMIT_##                    \
        name] = {"Parts of the file are left out, since they pass the limit of " text ".", true},

const Notice *limit_notice(Limit limit)
{
    static const Notice notices[] = {LIMITS(LIMIT_NOTICE)};
    return limit != LIMIT_NONE && limit < G_N_ELEMENTS(notices) ? &notices[limit] : NULL;
}
