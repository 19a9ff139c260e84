#include "self.h"

/* Clear of the serials of images, which count up from 1, and of those of data files. */
#define FIRST_SERIAL (UINT64_C(1) << 62)

static const Module IN_USER_MODE = {FIRST_SERIAL, MODULE_UNKNOWN, "[drilltop]", ""};
static const Module IN_KERNEL = {FIRST_SERIAL + 1, MODULE_KERNEL, "[kernel]", ""};

static void name_frame(FrameRef frame, uint32_t index G_GNUC_UNUSED, void *writer)
{
    const SourceFrame function = {.function = "[drilltop itself]"};
    writer_name_frame(writer, frame,
                      &(Naming){.state = NAME_FOUND, .frames = &function, .frame_count = 1});
}

void self_write(Writer *writer, uint32_t profile, const Sample *sample, const Task *task,
                bool in_kernel)
{
    const Location location = {in_kernel ? &IN_KERNEL : &IN_USER_MODE, 0};
    writer_add_sample(writer, profile, sample, task, &(Stack){&location, 1, false}, name_frame,
                      writer);
}
