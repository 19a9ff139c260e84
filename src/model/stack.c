#include "drilltop/model/stack.h"

#include <string.h>

const char *module_name(const Module *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash != NULL && slash[1] != '\0' ? slash + 1 : module->path;
}
