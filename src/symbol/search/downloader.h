/* Fetches debug files from the servers in $DEBUGINFOD_URLS, on a thread of its own. */
#pragma once

#include <stdbool.h>

typedef struct Downloader Downloader;

/* Nothing is loaded or started until the first file is asked for. */
Downloader *downloader_new(void);
/* Does not wait for a server that is slow to answer. */
void downloader_free(Downloader *downloader);

/*
 * The path of the file in debuginfod's cache, which the caller frees. Otherwise NULL, and sets
 * `*awaited` if the file may yet come. Never waits.
 */
char *downloader_get(Downloader *downloader, const char *build_id, bool *awaited);
