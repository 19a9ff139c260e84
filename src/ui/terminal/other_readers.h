/* In `ssh HOST … | drilltop`, ssh has the terminal as its input, and would race us for each key. */
#pragma once

/* Gives an end of file to whoever else is reading the terminal, and leaves its modes as they were.
 */
void other_readers_stop(void);
