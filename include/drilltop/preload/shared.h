/*
 * How a preloaded library meets drilltop. Each process makes a sealed memory file, which starts
 * with a SharedHeader, and sends it in one datagram. It keeps no descriptor and waits for no
 * answer. The memory outlives whichever of the two ends first.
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
 * A feature's environment variable is the name of an abstract socket, a secret, and drilltop's pid
 * in decimal. The first two have SHARED_KEY_BYTES characters each. Anyone can list the sockets.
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
 * A *code* is a run-time address with its module's index plus one in the top bits, or 0 there for
 * no file. It keeps its meaning after a dlclose.
 */
#define CODE_MODULE_SHIFT 48
#define CODE_ADDRESS_MASK ((UINT64_C(1) << CODE_MODULE_SHIFT) - 1)
