/* Scoped locking. */
#pragma once

#include <glib.h>

/* Holds a GMutex until the block ends. Without G_GNUC_UNUSED, clang 14 warns. */
#define LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)
