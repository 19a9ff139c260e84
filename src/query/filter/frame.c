/* The names of a frame's module, functions and lines. */
#include "drilltop/query/query.h"

#include <inttypes.h>
#include <string.h>

const char *frame_module_name(const Frame *frame)
{
    return frame->naming.module != NULL ? frame->naming.module : module_name(frame->module);
}

uint32_t frame_level_count(const Frame *frame)
{
    return MAX(frame->naming.frame_count, 1);
}

SourceFrame frame_source(const Frame *frame, uint32_t level)
{
    return level < frame->naming.frame_count ? frame->naming.frames[level] : (SourceFrame){0};
}

const char *frame_function_name(const Frame *frame, uint32_t level, GString *scratch)
{
    const Naming *naming = &frame->naming;
    if (level < naming->frame_count)
        return naming->frames[level].function;
    g_string_printf(scratch, "%s+0x%" PRIx64, frame_module_name(frame),
                    naming->function_size != 0 ? naming->function_start : frame->address);
    return scratch->str;
}

const char *frame_line_name(const Frame *frame, uint32_t level, GString *scratch)
{
    const SourceFrame place = frame_source(frame, level);
    if (place.file != NULL && place.line != 0)
        g_string_printf(scratch, "%s:%u", place.file, place.line);
    else
        g_string_append(g_string_assign(scratch, frame_function_name(frame, level, scratch)), ":?");
    return scratch->str;
}

LineText line_text(const char *file, uint32_t line)
{
    LineText label;
    g_snprintf(label.text, sizeof label.text, "%.100s:%u", basename(file), line);
    return label;
}
