/* Puts the terminal back when the process dies of a signal. One terminal at a time. */
#pragma once

/* Remembers the terminal's present modes, and `farewell` to write to it. */
void rescue_arm(int fd, const char *farewell);
void rescue_disarm(void);
