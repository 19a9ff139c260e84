/* The inside of a Space, and of the table of all spaces. */
#pragma once

#include "cache.h"

typedef enum {
    BACKING_FILE,
    BACKING_ANONYMOUS,
    BACKING_VDSO,
    BACKING_OPAQUE, /* the kernel's, but not a vDSO that we have a copy of */
} BackingKind;

/* What one mmap call mapped. The pieces left of it, and their copies in children, share it. */
typedef struct Backing {
    BackingKind kind;
    char *path; /* a GRefString */
    FileIdentity identity;
    uint64_t file_offset;
    AddressRange range;
    Image *image;          /* a file's, once an address has fallen in it; the cache's to keep */
    uint64_t displacement; /* from run-time addresses to the image's */
    /* Mappings of files whose code this may be a copy of, until that is settled; see remapped.c. */
    struct Backing *origins[2];
    uint32_t misses; /* addresses that were in none of them */
    bool listed;     /* it was read from /proc, and those are its neighbours there */
} Backing;

typedef struct {
    AddressRange range;
    Backing *backing;
} Mapping;

struct Space {
    Spaces *spaces;
    int32_t pid;
    int32_t proc_id; /* a thread whose /proc folder works: the first one's is empty once it exits */
    int32_t parent_pid;
    GArray *mappings; /* sorted, and none overlaps another */
    guint spare;      /* how many of them, at the front, are blank: room to grow downwards */
    GArray *regions;  /* mappings of every kind, sorted likewise; NULL until there is one */
    bool shares_regions;
    uint64_t counted; /* its share of Spaces.counted */
    uint64_t regions_read_ns;
    Image *jit;
    char *jitdump_path;
    uint64_t losses; /* Spaces.losses when it was last read from /proc */
    bool thread_exited;
    uint32_t unused_rounds;
    uint32_t gone_rounds;
};

struct Spaces {
    GHashTable *by_pid;
    ImageCache *cache;
    Image *unknown;
    Image *vdso;
    Image *opaque;               /* for BACKING_OPAQUE */
    Image *replaced_jit;         /* see image_mark_reused */
    uint64_t counted;            /* the mappings and regions of all spaces, in an import */
    uint64_t losses;             /* how often lost records have made the spaces out of date */
    uint64_t data_lost_until_ns; /* when the latest gap in the records of data mappings ends */
    uint64_t reading_paid_ns;    /* when the rate limit on reading /proc has recovered */
    bool lost_this_round;
    bool loss_deferred;
    ProcessCheck runs;
    void *user;
    FileSearch search;
    const RecordedFiles *recorded; /* NULL for this machine, now */
};

static inline Mapping *mapping_at(const Space *space, guint index)
{
    return &g_array_index(space->mappings, Mapping, index);
}

static inline guint mapping_count(const Space *space)
{
    return space->mappings->len - space->spare;
}

BackingKind backing_kind_of(const MapEvent *event);
/* An interned GRefString, without the mark of a deleted file. */
char *backing_path_of(const MapEvent *event);
/* In a sorted array whose elements begin with an AddressRange; its length where none does. */
guint ranges_first_ending_after(const GArray *ranges, uint64_t address);

Space *space_new(Spaces *spaces, int32_t pid);
void space_free(Space *space);
void space_map(Space *space, const MapEvent *event);
/* Maps the opened file of `origin` over the range, where a copy of its code lies. */
void space_map_original(Space *space, const Backing *origin, AddressRange range,
                        uint64_t displacement);
void backing_forget_origins(Backing *backing);
void space_inherit(Space *space, Space *parent);
/*
 * Call it after the space has grown. An imported capture can claim any number of mappings, so a
 * space that passes our limits is emptied.
 */
void space_enforce_limits(Space *space);
/* Replaces the mappings with what /proc lists, if it lists any. */
void space_load(Space *space);

/* Where perf would keep a copy of a file, as "elf" or "vdso". It belongs to the caller. */
char *spaces_cached_path(const Spaces *spaces, const char *build_id, const char *kind);

/*
 * Whether the code at `address` in `copy` came from the opened file mapping `origin`. If so, gives
 * the run-time addresses of its whole segment, and the displacement from those to the file's.
 */
bool remapped_from(const Space *space, const Backing *copy, const Backing *origin, uint64_t address,
                   AddressRange *segment, uint64_t *displacement);
