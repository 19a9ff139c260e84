/*
 * Finds the files that hold what was stripped from a binary: in the user's folders, beside the
 * binary, under /usr/lib/debug, and on debuginfod servers. A file counts only if its build id, or
 * else its CRC, is right. Any thread may use a finder.
 */
#pragma once

#include "drilltop/image/image.h"
#include "drilltop/symbol/options.h"

typedef struct DebugFinder DebugFinder;

typedef struct {
    ElfFile *file;    /* NULL where none was found */
    char *path;       /* here, or in the image's container */
    char *awaited_id; /* the build id of a download that may yet bring the file, or NULL */
} DebugFile;

DebugFinder *finder_new(const SymbolOptions *options);
void finder_free(DebugFinder *finder);

/*
 * Finds a debug file with DWARF, or else with a symbol table if `binary` has none. Both `image` and
 * `binary` may be NULL.
 */
DebugFile finder_find_debug(DebugFinder *finder, const Module *module, Image *image,
                            const ElfFile *binary);

/* The file into which dwz has moved what `debug`, found at `path`, has in common with others. */
DebugFile finder_find_shared(DebugFinder *finder, Image *image, const ElfFile *debug,
                             const char *path);

/*
 * Offers `accepts` each file that may be the .dwo or .dwp file `name`, until it returns true.
 * `build_folder` is where the compiler ran, or NULL.
 */
bool finder_try_split(DebugFinder *finder, Image *image, const char *build_folder, const char *name,
                      bool (*accepts)(const ElfFile *file, void *user), void *user);

/* FileSearch.find_binary, with a DebugFinder as `user`. It looks in the user's folders. */
char *finder_find_binary(const char *path, const char *build_id, void *user);

/* Whether the download of that build id is still under way. */
bool finder_awaits(DebugFinder *finder, const char *build_id);

void debug_file_clear(DebugFile *debug);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DebugFile, debug_file_clear)
