#include "data_reader.h"

#include "labels.h"

void data_reader_begin(DataReader *reader, const Profile *profile, const Dictionary *dictionary)
{
    data_reader_clear(reader);
    *reader = (DataReader){
        .dictionary = dictionary,
        .address = profile_find_typed_label(profile, ADDRESS_LABEL, LABEL_NUMBER),
        .access = profile_find_typed_label(profile, ACCESS_LABEL, LABEL_STRING),
        .region = profile_find_typed_label(profile, REGION_LABEL, LABEL_STRING),
        .object = profile_find_typed_label(profile, OBJECT_LABEL, LABEL_STACK),
        .file = profile_find_typed_label(profile, FILE_LABEL, LABEL_STRING),
        .level = profile_find_typed_label(profile, LEVEL_LABEL, LABEL_STRING),
        .latency = profile_find_typed_label(profile, LATENCY_LABEL, LABEL_NUMBER),
        .accesses = labels_index_strings(dictionary, ACCESS_NAMES, ACCESS_KIND_COUNT, ACCESS_OTHER),
        .regions =
            labels_index_strings(dictionary, REGION_NAMES, OBJECT_KIND_COUNT, OBJECT_UNKNOWN),
        .levels = labels_index_strings(dictionary, LEVEL_NAMES, LEVEL_COUNT, LEVEL_UNKNOWN),
    };
}

void data_reader_clear(const DataReader *reader)
{
    g_free(reader->accesses);
    g_free(reader->regions);
    g_free(reader->levels);
}

DataAccess data_read_access(const DataReader *reader, const SampleBlock *block, size_t index)
{
    return (DataAccess){reader->accesses[sample_label(block, reader->access, index)],
                        reader->levels[sample_label(block, reader->level, index)],
                        (uint32_t)sample_label(block, reader->latency, index)};
}

/* Packs the kind and three ids. A dictionary's ids fit in 20 bits. */
uint64_t data_read_object_key(const DataReader *reader, const SampleBlock *block, size_t index)
{
    const uint64_t kind = reader->regions[sample_label(block, reader->region, index)];
    return kind << 60 | sample_label(block, reader->object, index) << 40 |
           sample_label(block, reader->file, index) << 20 | block->task[index];
}

static const char *block_name(const Frame *frame, GString *scratch)
{
    const uint32_t level = frame_level_count(frame) - 1;
    const char *function = frame_function_name(frame, level, scratch);
    if (function != scratch->str)
        g_string_assign(scratch, function);
    g_string_prepend(scratch, "[heap] ");
    const SourceFrame place = frame_source(frame, level);
    if (place.file != NULL)
        g_string_append_printf(scratch, " %s", line_text(place.file, place.line).text);
    return scratch->str;
}

DataObject data_read_object(const DataReader *reader, const SampleBlock *block, size_t index,
                            GString *scratch)
{
    static const char *const REGIONS[OBJECT_KIND_COUNT] = {
        [OBJECT_UNKNOWN] = "[unknown]",
        [OBJECT_HEAP] = "[heap]",
        [OBJECT_STACK] = "[stack]",
        [OBJECT_ANONYMOUS] = "[anon]",
    };
    const Dictionary *dictionary = reader->dictionary;
    ObjectKind kind = reader->regions[sample_label(block, reader->region, index)];
    const uint64_t stack = sample_label(block, reader->object, index);
    const Frame *frame = dictionary_frame(dictionary, dictionary_stacks(dictionary)[stack].frame);
    const char *path = dictionary_string(dictionary, sample_label(block, reader->file, index));
    if (kind == OBJECT_KERNEL)
        return (DataObject){kind, "[kernel]", "[kernel]"};
    if (REGIONS[kind] == NULL && stack == STACK_ROOT && path[0] == '\0')
        kind = OBJECT_UNKNOWN;
    if (kind == OBJECT_GLOBAL)
        return (DataObject){
            kind, frame->naming.frame_count > 0 ? frame->naming.frames[0].function : "[data]",
            frame_module_name(frame)};
    if (kind == OBJECT_BLOCK)
        return (DataObject){kind, block_name(frame, scratch), frame_module_name(frame)};
    if (kind == OBJECT_FILE)
        return (DataObject){kind, basename(path), path};
    return (DataObject){kind, REGIONS[kind],
                        dictionary_task(dictionary, (uint32_t)block->task[index])->process_name};
}
