/* Tells whether an open file is the one that a process mapped, and whether it has changed. */
#pragma once

#include "drilltop/image/spaces.h"

/* What the kernel said about a mapped file. */
typedef struct {
    uint64_t device;
    uint64_t inode;
    uint64_t generation; /* 0 where unknown */
    uint64_t mapped_ns;  /* 0 where unknown */
    char *build_id;      /* stands in for the device and inode where it is not NULL */
} FileIdentity;

/* What stat says about a file that we opened. */
typedef struct {
    uint64_t device;
    uint64_t inode;
    uint64_t size_bytes;
    int64_t modified_ns;
} FileStamp;

FileIdentity identity_of_event(const MapEvent *event);

/*
 * A FileCheck whose `user` is a FileIdentity. `still_mapped` says that the process is alive, and so
 * runs whatever the file holds now.
 */
bool identity_matches(int fd, bool still_mapped, const void *user);

/* Whether the file was written after it was mapped. */
bool identity_predates(const FileIdentity *identity, FileStamp stamp);

bool identity_has_build_id(int fd, const char *build_id);

/* All zeros for a bad descriptor. */
FileStamp stamp_of(int fd);
bool stamp_equal(FileStamp a, FileStamp b);
