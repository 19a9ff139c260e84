/* Restores the terminal when the process dies of a signal. One terminal at a time. */
#pragma once

/* Remembers the terminal's present modes, and `farewell` to write to it. */
void crash_handler_install(int fd, const char *reset_sequence);
void crash_handler_remove(void);
