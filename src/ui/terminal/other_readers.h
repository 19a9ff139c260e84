/* In `ssh HOST … | drilltop`, ssh also reads the terminal, and would steal some of our keys. */
#pragma once

/* Sends end of file to any other reader of the terminal, and leaves its modes as they were. */
void other_readers_stop(void);
