/* Shares one Image among all the mappings of a file, and bounds what unused ones keep. */
#pragma once

#include "../private.h"

#define CACHE_MAX_DESCRIPTORS 192

typedef struct ImageCache ImageCache;

ImageCache *cache_new(void);
void cache_free(ImageCache *cache);

/* The file's image, borrowed until cache_tidy; NULL where it is out of reach or not ELF. */
Image *cache_open(ImageCache *cache, const char *path, const FileIdentity *identity,
                  const FileLocator *locator);

/* A placeholder image for a file that cache_open failed on. Borrowed until cache_tidy. */
Image *cache_unreadable(ImageCache *cache, const char *path, const FileIdentity *identity);

/* Takes over an image that is found by other means, to age it with the rest. */
void cache_adopt(ImageCache *cache, Image *image);

/* Closes, and later drops, the images that no process has mapped for some rounds. */
void cache_tidy(ImageCache *cache);
