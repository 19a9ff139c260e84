/* Reads the small files and the folders of /sys and /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The text of the file at the formatted path without its outer spaces, or NULL. */
char *sysfs_text(const char *path_format, ...) G_GNUC_PRINTF(1, 2);
int64_t sysfs_number(int64_t fallback, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

/* A descriptor of tracefs's root, mounted or not; or -1 with errno set. */
int sysfs_open_tracefs(void);

/* The names in a folder, sorted; none where it cannot be read. */
GPtrArray *sysfs_list(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

/* A GArray of the uint32_t numbers of the machine's CPUs, online or not. */
GArray *sysfs_present_cpus(void);
