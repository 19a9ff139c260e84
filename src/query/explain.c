/* From a chart to the samples behind it. */
#include "drilltop/query/query.h"

Query query_explain(const Store *store, const Metric *metric, TimeRange window)
{
    const Profile *profile = store_find_profile(store, metric->profile);
    return (Query){profile != NULL ? profile : store_find_profile(store, NULL), window,
                   FILTER_NONE};
}
