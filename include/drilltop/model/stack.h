/*
 * Stacks, and the names of their addresses. A stack holds only locations: a module (a binary, the
 * kernel or JIT code) and an address in it. Looking up names is slow, so it is done separately,
 * once for each distinct location. The result is a Naming: the function, line and inlined calls.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STACK_MAX_DEPTH 8192
#define NAMING_MAX_FRAMES 64

/* Recordings hold these numbers. */
typedef enum {
    MODULE_UNKNOWN = 0, /* no mapping covers the address */
    MODULE_FILE = 1,
    MODULE_KERNEL = 2, /* with its modules and BPF programs */
    MODULE_VDSO = 3,
    MODULE_JIT = 4, /* one process's anonymous executable memory */
} ModuleKind;

/* The kind of code that a frame is in, which decides its color. */
typedef enum {
    FRAME_NATIVE,
    FRAME_KERNEL,
} FrameKind;

typedef struct {
    uint64_t serial; /* different for every Module that one writer sees */
    ModuleKind kind;
    const char *path;     /* raw bytes, as the process saw it; "[kernel]", "[vdso]", "[jit]" */
    const char *build_id; /* lower-case hex, or "" */
    struct Image *image;  /* while collecting, the binary that has its symbols; else NULL */
} Module;

/*
 * The address is the ELF file's own virtual address, as objdump and addr2line take it; the file
 * offset where the file could not be read; and the run-time address for the kernel, JIT code and
 * unknown memory. For a caller it is the return address less one, which lies inside the call.
 */
typedef struct {
    const Module *module;
    uint64_t address;
} Location;

typedef struct {
    const Location *locations; /* leaf first */
    uint32_t depth;
    bool truncated; /* it does not reach its root */
    /* For a collector that knows its frames' names itself: one for each location. Else NULL. */
    const struct Naming *namings;
} Stack;

/* Why an address has no function name. Recordings hold these numbers. */
typedef enum {
    NAME_PENDING = 0, /* not looked up yet */
    NAME_FOUND = 1,
    NAME_STRIPPED = 2,      /* the file has no symbol that covers it */
    NAME_UNREADABLE = 3,    /* the file is gone, replaced, malformed or not ours to read */
    NAME_KERNEL_HIDDEN = 4, /* /proc/kallsyms hides its addresses */
    NAME_NO_JIT_MAP = 5,
    NAME_UNMAPPED = 6,
    NAME_UNMATCHED = 7, /* imported, and no binary here is known to be the same one */
} NameState;

typedef struct {
    const char *function; /* demangled */
    const char *file;     /* NULL where unknown */
    uint32_t line;        /* of the address in the innermost frame, of the call in the others */
} SourceFrame;

typedef struct Naming {
    NameState state;
    const char *module; /* replaces the module's name where not NULL: "[ext4]", "[bpf]" */
    /* The enclosing symbol. If its name is unknown, views show "lib.so+0xSTART". */
    uint64_t function_start;
    uint64_t function_size;    /* 0 where unknown */
    const SourceFrame *frames; /* the real function, then each one inlined into the one before */
    uint32_t frame_count;      /* 0 unless the state is NAME_FOUND */
} Naming;

static inline bool naming_has_line(const Naming *naming)
{
    return naming->frame_count > 0 && naming->frames[naming->frame_count - 1].file != NULL;
}

/* Whether its file was read, and so its address is the ELF file's own. */
static inline bool naming_was_looked_up(const Naming *naming)
{
    return naming->state == NAME_FOUND || naming->state == NAME_STRIPPED;
}

/* The last part of the module's path. */
const char *module_name(const Module *module);
FrameKind module_frame_kind(const Module *module);
/* As the key `language` of a report spells it. */
const char *frame_kind_name(FrameKind kind);
