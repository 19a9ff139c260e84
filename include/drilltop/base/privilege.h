/* What this process may do. A service has capabilities without being root. */
#pragma once

#include <stdbool.h>

/* Whether it may read other users' /proc/PID: it is root, or has CAP_SYS_PTRACE. */
bool privilege_over_others(void);
