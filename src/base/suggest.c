#include "drilltop/base/suggest.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "drilltop/base/text.h"

#define MAX_SUGGESTIONS 3
#define MAX_NAME_BYTES 127

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t width = strlen(b);
    size_t rows[3][MAX_NAME_BYTES + 1] = {{0}};
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    size_t i = 1;
    for (; a[i - 1] != '\0'; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            const size_t gap = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(gap, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[(i - 1) % 3][width];
}

/* Whether `a` is `b` with its dotted parts rotated, as io.pressure is pressure.io. */
static bool is_rotated(const char *a, const char *b)
{
    g_autofree char *twice = g_strconcat(".", b, ".", b, ".", NULL);
    g_autofree char *once = g_strconcat(".", a, ".", NULL);
    return strlen(a) == strlen(b) && strstr(twice, once) != NULL;
}

static char *fold_start(const char *name)
{
    g_autofree char *start = g_strndup(name, MAX_NAME_BYTES);
    g_autofree char *folded = text_fold(start);
    return g_strndup(folded, MAX_NAME_BYTES);
}

/* Lower is more alike, and SIZE_MAX is no match. Misspellings rank before substring matches. */
static size_t dissimilarity(const char *typed, const char *known)
{
    g_autofree char *a = fold_start(typed);
    g_autofree char *b = fold_start(known);
    const size_t distance = edit_distance(a, b);
    if (distance <= MAX(strlen(a) / 3, 1))
        return distance;
    if (is_rotated(a, b))
        return 1;
    return strlen(a) >= 3 && strstr(b, a) != NULL ? MAX_NAME_BYTES + distance : SIZE_MAX;
}

typedef struct {
    const char *name;
    size_t dissimilarity;
} Candidate;

static gint compare_candidates(gconstpointer left, gconstpointer right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    if (a->dissimilarity != b->dissimilarity)
        return a->dissimilarity < b->dissimilarity ? -1 : 1;
    return strcmp(a->name, b->name);
}

char *suggest_names(const char *typed, const char *const *known)
{
    g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (; *known != NULL; known++) {
        const Candidate candidate = {*known, dissimilarity(typed, *known)};
        if (candidate.dissimilarity != SIZE_MAX)
            g_array_append_val(near, candidate);
    }
    g_array_sort(near, compare_candidates);

    const char *names[MAX_SUGGESTIONS];
    size_t count = 0;
    for (guint i = 0; i < near->len && count < MAX_SUGGESTIONS; i++) {
        const char *name = g_array_index(near, Candidate, i).name;
        if (count == 0 || strcmp(name, names[count - 1]) != 0)
            names[count++] = name;
    }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "; did you mean " : i + 1 == count ? " or " : ", ";
        g_string_append_printf(text, "%s%s%s", before, names[i], i + 1 == count ? "?" : "");
    }
    return g_string_free(text, FALSE);
}
