/*
 * The preloaded libraries, and their protocol with drilltop. --heap and --calls each put a small
 * library into the profiled program with LD_PRELOAD. It runs inside malloc and signal handlers, so
 * it uses only libc, and must never crash or deadlock the program.
 *
 * Each process creates a sealed memfd and sends it to drilltop in one datagram. It keeps no
 * descriptor and waits for no answer, and the memory stays valid if either side exits. The memory
 * holds a SharedHeader, followed by a *body* that belongs to the feature: heap_ring.h or
 * call_tree.h.
 *
 * The process can write anything there at any time, so drilltop copies a value before it checks it.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define SHARED_VERSION 1
#define SHARED_KEY_BYTES 16
#define SHARED_NAME_BYTES 16
#define SHARED_MAX_MODULES 4096

/*
 * The datagram. The feature's environment variable holds the name of an abstract socket, a secret,
 * and drilltop's pid in decimal. The first two have SHARED_KEY_BYTES characters each. The secret is
 * needed because any user can list the sockets.
 */
typedef struct {
    char secret[SHARED_KEY_BYTES];
    uint32_t version;
    int32_t error; /* why no memory file comes with it, or 0 */
} SharedHello;

/* The executable segment of a loaded file. */
typedef struct {
    uint64_t start;
    uint64_t size_bytes;
    uint64_t file_offset;
    uint64_t device; /* this and the inode only where there is no build id */
    uint64_t inode;
    uint32_t build_id_bytes;
    uint8_t build_id[36];
    char path[944];
} SharedModule;

typedef struct {
    _Atomic uint32_t closed; /* set by drilltop, which reads no more */
    _Atomic uint32_t module_count;
    uint64_t start_ns;
    _Atomic uint64_t exit_ns; /* 0 until the process calls exit() */
    char process_name[SHARED_NAME_BYTES];
    SharedModule modules[SHARED_MAX_MODULES]; /* each is written before a code refers to it */
    _Alignas(4096) uint8_t body[];            /* the feature's own; zeros at first */
} SharedHeader;

/*
 * A *code* is an encoded address: the run-time address in the low bits, and its module's index plus
 * one in the top bits (0 if it is in no file). Unlike an address, it stays valid after dlclose().
 */
#define CODE_MODULE_SHIFT 48
#define CODE_ADDRESS_MASK ((UINT64_C(1) << CODE_MODULE_SHIFT) - 1)
