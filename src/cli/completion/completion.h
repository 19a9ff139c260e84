/*
 * What the shells' completion scripts in data/ ask: `drilltop __complete INDEX WORD...`. The words
 * follow the program's name and are still quoted; INDEX, from 1, is the one under the cursor.
 *
 * The first line of the answer is "PATHS<TAB>TYPED". PATHS is what the shell should add by itself:
 * files, folders or none. TYPED is the word without its quoting. Each further line is
 * "WORD<TAB>DESCRIPTION", for a word that starts with TYPED. No line holds a control character, but
 * a word may hold anything else, and the script has to quote it.
 */
#pragma once

#define COMPLETION_COMMAND "__complete"

/* `arguments` are INDEX and the words, then NULL. */
void completion_print(char *const *arguments);
