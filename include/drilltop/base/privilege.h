/* What this process may do. A service has capabilities without being root. */
#pragma once

#include <stdbool.h>

/* Whether /proc/PID is worth asking about other users' processes: as root, or by CAP_SYS_PTRACE. */
bool privilege_over_others(void);
