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

/* The image that stands for a file which cache_open could not give. Borrowed likewise. */
Image *cache_unreadable(ImageCache *cache, const char *path, const FileIdentity *identity);

/* Takes over an image that is found by other means, to age it with the rest. */
void cache_adopt(ImageCache *cache, Image *image);

/* One round of ageing for the images whose mapping_count is 0. */
void cache_tidy(ImageCache *cache);
