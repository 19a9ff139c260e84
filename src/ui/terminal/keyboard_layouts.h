/* Keyboard layouts of other scripts, so that a command's key works whichever one is active. */
#pragma once

/* What the same key types on a US keyboard, for a key of input.h. Other keys stay as they are. */
int keyboard_latin_key(int key);
