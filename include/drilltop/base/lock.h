#pragma once

#include <glib.h>

/* Holds a GMutex to the end of the block. clang 14 takes a bare g_autoptr for an unused variable.
 */
#define LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)
