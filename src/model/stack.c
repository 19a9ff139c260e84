#include "drilltop/model/stack.h"

#include <string.h>

const char *module_name(const Module *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash != NULL && slash[1] != '\0' ? slash + 1 : module->path;
}

FrameKind module_frame_kind(const Module *module)
{
    return module->kind == MODULE_KERNEL ? FRAME_KERNEL : FRAME_NATIVE;
}

const char *frame_kind_name(FrameKind kind)
{
    return kind == FRAME_KERNEL ? "kernel" : "native";
}
