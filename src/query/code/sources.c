#include "sources.h"

static const struct {
    const char *name;
    const char *advice;
} STATES[] = {
    [SOURCE_PENDING] = {"pending", "Reading the file."},
    [SOURCE_VERIFIED] = {"verified", NULL},
    [SOURCE_UNVERIFIED] = {"unverified",
                           "The recording cannot tell whether this is the text that was compiled."},
    [SOURCE_MISSING] = {"missing",
                        "The source file is missing here; --source-dir DIR says where to look."},
    [SOURCE_CHANGED] = {"changed", "The source file has changed since it was compiled, so it is "
                                   "not shown; --source-dir DIR finds the right copy."},
    [SOURCE_NEWER] = {"newer", "The source file has changed since the build, going by its date, "
                               "so it is not shown; --source-dir DIR shows a copy that you trust."},
};

const char *source_state_name(SourceState state)
{
    return STATES[state].name;
}

const char *source_state_advice(SourceState state)
{
    return STATES[state].advice;
}

static SourceState judge(const SourceRequest *request, const SourceText *text, bool chosen_by_user)
{
    if (text == NULL)
        return SOURCE_MISSING;
    if (request->has_hash && !request->newer_than_binary)
        return text->hash == request->hash ? SOURCE_VERIFIED : SOURCE_CHANGED;
    const bool newer =
        request->newer_than_binary || text->modified_wall_ns > request->recorded_wall_ns;
    return newer && !chosen_by_user ? SOURCE_NEWER : SOURCE_UNVERIFIED;
}

/* Returns whether the search is over. */
static bool try_copy(const SourceRequest *request, const char *path, bool chosen_by_user,
                     SourceAnswer *answer)
{
    g_autoptr(SourceText) text = source_read(path);
    const SourceState state = judge(request, text, chosen_by_user);
    if (state != SOURCE_MISSING)
        answer->state = state;
    if (state < SOURCE_MISSING)
        answer->text = g_steal_pointer(&text);
    return answer->text != NULL;
}

SourceAnswer sources_find(const SourceRequest *request, char *const *folders)
{
    SourceAnswer answer = {.state = SOURCE_MISSING};
    /* Without its ".." parts, so that it stays inside the folder. */
    g_autofree char *rooted = g_canonicalize_filename(request->path, "/");
    for (; folders != NULL && *folders != NULL; folders++) {
        for (const char *end = rooted; end != NULL; end = strchr(end + 1, '/')) {
            g_autofree char *path = g_build_filename(*folders, end, NULL);
            if (try_copy(request, path, true, &answer))
                return answer;
        }
    }
    try_copy(request, request->path, false, &answer);
    return answer;
}
