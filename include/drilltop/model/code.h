/*
 * One function's machine code, with its source lines and jump targets: all that is needed to
 * annotate it on a machine that lacks the binary. An instruction's "levels" are the function itself
 * and then each function that is inlined at that instruction.
 */
#pragma once

#include <glib.h>

#include "drilltop/base/clock.h"
#include "drilltop/model/stack.h"

/* How often a recorder picks the hot functions and stores their code. */
#define HOT_CODE_PERIOD_NS (5 * NS_PER_S)
#define CODE_MAX_BYTES (UINT32_C(512) << 10)
/* The limit on `levels`, and on `cases`. */
#define CODE_MAX_ENTRIES (UINT32_C(1) << 20)

/* The source of the instructions from `offset` to the next row's. */
typedef struct {
    uint32_t offset;
    uint32_t first_level; /* an index into `levels`; they are ordered as in a Naming */
    uint32_t level_count;
} CodeRow;

/* The function around an address that a call or a jump leads to. */
typedef struct {
    uint64_t address;
    const char *name; /* NULL where it has none */
    uint64_t start;
    uint64_t size_bytes;
} CodeTarget;

/* An indirect jump whose jump table could be read. */
typedef struct {
    uint32_t offset;
    uint32_t first_case; /* jumps through one table share their cases */
    uint32_t case_count;
} CodeSwitch;

/* A source file as it was when the code was read. */
typedef struct {
    const char *path;
    uint64_t hash;
    bool newer_than_binary; /* so the hash may not be that of what was compiled */
} SourceStamp;

/* Reference counted. It does not change once it is shared. */
typedef struct {
    const char *module_id;
    uint16_t machine; /* as in an ELF header */
    uint64_t start;
    GByteArray *bytes;
    GArray *rows;     /* of CodeRow, by offset */
    GArray *levels;   /* of SourceFrame */
    GArray *targets;  /* of CodeTarget, by address */
    GArray *switches; /* of CodeSwitch, by offset */
    GArray *cases;    /* of uint32_t offsets */
    GArray *stamps;   /* of SourceStamp */
    GStringChunk *strings;
} Code;

/* Identifies a binary: by its build id or, if it has none, by its path. */
const char *code_module_id(const Module *module);
/* Identifies the function that starts at `start` in it. The caller frees the key. */
char *code_key(const Module *module, uint64_t start);

Code *code_new(const char *module_id, uint16_t machine, uint64_t start);
Code *code_ref(Code *code);
void code_unref(Code *code);
/* Interns a string for the life of the code. NULL gives NULL. */
const char *code_intern(Code *code, const char *text);

/* The levels at an address, outermost first. `*count` is 0 where they are unknown. */
const SourceFrame *code_levels_at(const Code *code, uint64_t address, uint32_t *count);
/* NULL where no function is known to be there. */
const CodeTarget *code_target(const Code *code, uint64_t address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_unref)
