/*
 * The symbolizer turns an address in an image into a Naming: its function, the functions inlined
 * there, and their source lines. It takes them from symbol tables (tables/), DWARF (dwarf/), JIT
 * maps (jit/) and /proc/kallsyms, and finds separate debug files (search/).
 *
 * Names come in two levels of detail, because a symbol table loads quickly and DWARF can take
 * seconds and much memory. What is loaded is cached for each image, within limits, and is freed
 * when idle.
 *
 * One thread at a time uses a symbolizer. Calls read files, so that thread must not be one that
 * others wait for.
 */
#pragma once

#include "drilltop/image/image.h"
#include "drilltop/symbol/options.h"
#include "drilltop/symbol/recorded.h"

typedef struct Symbolizer Symbolizer;

typedef enum {
    DETAIL_FUNCTION, /* from symbol tables, which load in under a second even if huge */
    DETAIL_SOURCE,   /* with inlined functions and lines: a large file's DWARF can take seconds */
} Detail;

/* Whether asking for the same address again could give more. */
typedef enum {
    LOOKUP_NONE,
    LOOKUP_REFINE, /* yes, with DETAIL_SOURCE; only DETAIL_FUNCTION answers this */
    LOOKUP_RETRY,  /* perhaps later: a JIT map may yet be written, or a download is under way */
} NextLookup;

/* Copies the options. It reads nothing until it is asked for a name. */
Symbolizer *symbolizer_new(const SymbolOptions *options);
/* The same for an imported capture. It borrows `kernel`, and reads no JIT maps. */
Symbolizer *symbolizer_new_recorded(const SymbolOptions *options, const RecordedKernel *kernel);
/*
 * For a symbolizer that names samples as they come. Files that are in use then keep their DWARF,
 * and unless the options ask for lines or debug files, only as much is loaded as keeps a recorder
 * small.
 */
void symbolizer_set_collecting(Symbolizer *symbolizer);
/* Abandons any download. */
void symbolizer_free(Symbolizer *symbolizer);

/*
 * Always fills `naming`, whose pointers last until the next call on this symbolizer. The address is
 * as a Location has it. A retry that finds nothing new costs a few system calls at most.
 */
NextLookup symbolizer_name(Symbolizer *symbolizer, Image *image, uint64_t address, Detail detail,
                           Naming *naming);

/* The largest function of that name in an ELF image. It looks at every symbol. */
bool symbolizer_find_function(Symbolizer *symbolizer, Image *image, const char *name,
                              AddressRange *range);

/*
 * PERF_RECORD_KSYMBOL: a BPF program or trampoline now lies here. Leave out the records that
 * unregister, since samples taken before one may still wait for their names.
 */
void symbolizer_add_kernel_symbol(Symbolizer *symbolizer, uint64_t start, uint32_t size_bytes,
                                  const char *name);

/*
 * The name of the kernel function at an address, for the caller to free, or NULL. Unlike the other
 * calls, any thread may make it at any time: it waits for nothing but the reading of kallsyms.
 */
char *symbolizer_kernel_function(Symbolizer *symbolizer, uint64_t address);
/* The reverse, for any thread too: the address `offset` into a function of that name, or 0. */
uint64_t symbolizer_kernel_address(Symbolizer *symbolizer, const char *function, uint64_t offset);

/* How an unwinder finds the files that the options lead to. For any thread, while this lives. */
FileSearch symbolizer_file_search(Symbolizer *symbolizer);

/* The oldest notice (see image.h) that has not been taken, for the caller to free; or NULL. */
char *symbolizer_take_notice(Symbolizer *symbolizer);

/* Call about once a second, busy or not. Frees what has been idle as of `now_ns`. */
void symbolizer_tidy(Symbolizer *symbolizer, uint64_t now_ns);

/* The files that this machine has now for a module of a recording. */
typedef struct {
    Image *image;     /* the binary, else its debug file, else NULL; for the caller to unref */
    bool has_symbols; /* a full symbol table */
    bool has_source;  /* DWARF */
    bool awaited;     /* a download is under way, after which there may be more */
} ModuleFiles;

/* Reads only headers. The module's path and build id are untrusted, and the build id must match. */
ModuleFiles symbolizer_find_files(Symbolizer *symbolizer, const Module *module);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)
