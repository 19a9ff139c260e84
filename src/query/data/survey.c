/* Finds a profile with data addresses, and runs the view that was asked for. */
#include "data_scan.h"

typedef struct {
    TimeRange window;
    int32_t label;
    bool found;
} AddressSearch;

static void search_block(const SampleBlock *block, void *user)
{
    AddressSearch *search = user;
    for (size_t i = 0; i < block->count && !search->found; i++)
        search->found = block->labels[search->label][i] != 0 &&
                        range_contains(search->window, block->time_ns[i]);
}

static bool has_addresses(Store *store, const Profile *profile, TimeRange window)
{
    AddressSearch search = {window, profile_find_typed_label(profile, ADDRESS_LABEL, LABEL_NUMBER),
                            false};
    if (search.label >= 0)
        store_scan(store, profile, window, &(SampleVisitor){.block = search_block}, &search);
    return search.found;
}

const Profile *data_choose_profile(Store *store, const Query *query)
{
    const Profile *profile = query->profile;
    if (profile != NULL && has_addresses(store, profile, query->window))
        return profile;
    for (uint32_t i = 0; (profile = store_profile(store, i)) != NULL; i++)
        if (profile != query->profile && has_addresses(store, profile, query->window))
            break;
    return profile;
}

DataSurvey *data_survey_new(Store *store, const Query *query, DataView view, DataGrid grid)
{
    DataSurvey *survey = g_new0(DataSurvey, 1);
    survey->view = view;
    survey->profile = query->profile;
    survey->names = data_names_new();
    const DataScan scan = {survey, store, query, grid};
    if (view == DATA_LATENCY)
        latency_fill(&scan);
    else if (view == DATA_STRIDES)
        strides_fill(&scan);
    else if (view == DATA_WORKING_SET)
        working_set_fill(&scan);
    else if (view == DATA_HEAT_MAP)
        heat_map_fill(&scan);
    else if (view == DATA_OBJECTS)
        survey->spots = spots_list(&scan, SPOTS_BY_OBJECT);
    else
        survey->spots = spots_list(&scan, view == DATA_PAGES ? DATA_PAGE_SHIFT : DATA_LINE_SHIFT);
    return survey;
}

void data_survey_free(DataSurvey *survey)
{
    g_clear_pointer(&survey->spots, g_array_unref);
    g_clear_pointer(&survey->strides, g_array_unref);
    g_clear_pointer(&survey->slices, g_array_unref);
    g_free(survey->cells);
    data_names_free(survey->names);
    g_free(survey);
}
