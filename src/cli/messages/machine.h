/* What a bug report should say about the machine. */
#pragma once

/* One line: drilltop's version, the system, the CPUs and the user's id. For the caller to free. */
char *machine_describe(void);
/* Logs the limits and settings that decide what may be sampled. */
void machine_log_settings(void);
