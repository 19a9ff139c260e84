/* Finds what a mistyped name was probably meant to be. */
#pragma once

/*
 * "; did you mean a, b or c?" with the nearest of the NULL-terminated `known`, or "" when none is
 * near. Letter case is ignored. The result belongs to the caller.
 */
char *suggest_names(const char *typed, const char *const *known);
