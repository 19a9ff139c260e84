/*
 * name_addresses FILE [DEBUG_DIR]: names the hex addresses on standard input. Each line of output
 * holds the state, the function's start and size, and then each frame's function, file and line.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "drilltop/symbol/symbolizer.h"

int main(int argc, char **argv)
{
    g_autoptr(Image) image = argc > 1 ? image_new_from_path(argv[1], NULL) : NULL;
    if (image == NULL)
        return 1;
    const SymbolOptions options = {.debug_dirs = (const char *const *)argv + 2};
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&options);
    for (char line[64]; fgets(line, sizeof line, stdin) != NULL;) {
        Naming naming;
        symbolizer_name(symbolizer, image, strtoull(line, NULL, 16), DETAIL_SOURCE, &naming);
        printf("%d\t%" PRIu64 "\t%" PRIu64, naming.state, naming.function_start,
               naming.function_size);
        for (uint32_t i = 0; i < naming.frame_count; i++) {
            const SourceFrame *frame = &naming.frames[i];
            printf("\t%s\t%s\t%" PRIu32, frame->function, frame->file != NULL ? frame->file : "",
                   frame->line);
        }
        putchar('\n');
    }
    return 0;
}
