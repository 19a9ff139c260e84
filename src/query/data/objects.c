#include "objects.h"

#include <string.h>

static const char *block_name(const Frame *frame, GString *scratch)
{
    const uint32_t level = frame_level_count(frame) - 1;
    const char *function = frame_function_name(frame, level, scratch);
    if (function != scratch->str)
        g_string_assign(scratch, function);
    g_string_prepend(scratch, "[heap] ");
    const SourceFrame *place = frame->naming.frame_count > 0 ? &frame->naming.frames[level] : NULL;
    if (place != NULL && place->file != NULL)
        g_string_append_printf(scratch, " %s", line_label(place->file, place->line).text);
    return scratch->str;
}

DataObject object_of_sample(const Dictionary *dictionary, const SampleBlock *block, size_t index,
                            GString *scratch)
{
    static const char *const REGIONS[OBJECT_KIND_COUNT] = {
        [OBJECT_UNKNOWN] = "[unknown]",
        [OBJECT_HEAP] = "[heap]",
        [OBJECT_STACK] = "[stack]",
        [OBJECT_ANONYMOUS] = "[anon]",
    };
    ObjectKind kind = touch_unpack(block->touch[index], 0).object;
    const Frame *frame = sample_object(dictionary, block, index);
    if (kind == OBJECT_KERNEL)
        return (DataObject){kind, "[kernel]", "[kernel]"};
    if (REGIONS[kind] == NULL && frame == NULL)
        kind = OBJECT_UNKNOWN;
    if (kind == OBJECT_GLOBAL)
        return (DataObject){
            kind, frame->naming.frame_count > 0 ? frame->naming.frames[0].function : "[data]",
            frame_module_name(frame)};
    if (kind == OBJECT_BLOCK)
        return (DataObject){kind, block_name(frame, scratch), frame_module_name(frame)};
    if (kind == OBJECT_FILE)
        return (DataObject){kind, module_name(frame->module), frame->module->path};
    return (DataObject){kind, REGIONS[kind],
                        dictionary_task(dictionary, (uint32_t)block->task[index])->process_name};
}

bool data_filter_is_set(const DataFilter *filter)
{
    return filter->object != NULL || filter->end != 0 || filter->to_cycles != 0 ||
           filter->levels != 0;
}

bool data_filter_accepts(const DataFilter *filter, const Dictionary *dictionary,
                         const SampleBlock *block, size_t index, GString *scratch)
{
    const uint64_t address = block->address[index];
    const Touch touch = touch_unpack(block->touch[index], block->latency_cycles[index]);
    if (address == 0 || (filter->end != 0 && (address < filter->start || address >= filter->end)) ||
        (filter->levels != 0 && (filter->levels >> touch.level & 1) == 0) ||
        (filter->to_cycles != 0 &&
         (touch.latency_cycles < filter->from_cycles || touch.latency_cycles >= filter->to_cycles)))
        return false;
    if (filter->object == NULL)
        return true;
    const DataObject object = object_of_sample(dictionary, block, index, scratch);
    return strcmp(object.name, filter->object) == 0 &&
           (filter->module == NULL || strcmp(object.module, filter->module) == 0);
}
