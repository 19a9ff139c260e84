/*
 * Loads machine code and source text, from the recording or else from this machine's files. Files
 * are read in a background thread, so that the screen never waits. An answer that needs a file is
 * *pending*: ask again once code_loader_wait() returns true.
 */
#pragma once

#include "drilltop/query/sites.h"
#include "drilltop/symbol/options.h"
#include "drilltop/symbol/source.h"

typedef struct CodeLoader CodeLoader;

/* Copies both. `source_dirs` ends in NULL, or is NULL. */
CodeLoader *code_loader_new(const SymbolOptions *symbols, const char *const *source_dirs);
/* Does not wait for a file that is being read. */
void code_loader_free(CodeLoader *loader);

typedef struct {
    Graph *graph;     /* for the caller to unref; or NULL */
    const char *lack; /* a constant text: why there is no graph, and what to do */
    bool pending;
} CodeAnswer;

CodeAnswer code_loader_code(CodeLoader *loader, Store *store, const Routine *routine);

typedef enum {
    SOURCE_PENDING,
    SOURCE_VERIFIED,
    SOURCE_UNVERIFIED, /* nothing says whether it is what was compiled */
    /* With these there is no text. */
    SOURCE_MISSING,
    SOURCE_CHANGED,
    SOURCE_NEWER, /* than the binary or the recording, with no hash to vouch for it */
} SourceState;

typedef struct {
    SourceState state;
    SourceText *text; /* for the caller to unref; or NULL */
} SourceAnswer;

/* A source file of the routine. `code` is the routine's, or NULL. */
SourceAnswer code_loader_source(CodeLoader *loader, Store *store, const Routine *routine,
                                const Code *code, const char *path);

/* "verified", "missing" and so on. */
const char *source_state_name(SourceState state);
/* What the user should know and can do about it, or NULL. */
const char *source_state_advice(SourceState state);

/* Waits up to `timeout_ns`, and returns whether nothing is left to read. */
bool code_loader_wait(CodeLoader *loader, uint64_t timeout_ns);
/* Call now and then. It forgets files and answers that have not been asked for in a while. */
void code_loader_tidy(CodeLoader *loader, uint64_t now_ns);
/* What is being read, for how long, and how much is left. For the caller to free; NULL if idle. */
char *code_loader_progress(CodeLoader *loader);

/*
 * Searches the symbols of the sampled binaries for a function, which need have no samples. It waits
 * for the files. The routine borrows `name` and from the sites.
 */
bool code_loader_look_up(CodeLoader *loader, const Sites *sites, const char *name,
                         Routine *routine);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeLoader, code_loader_free)
