#include "drilltop/symbol/source.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/text.h"
#include "drilltop/image/file.h"

static bool is_named_as_source(const char *path)
{
    static const char suffixes[] =
        " c h i cc cp cpp cxx c++ cppm ixx ii hh hpp hxx h++ tcc ipp tpp txx inl inc def m mm cu "
        "cuh"
        " s sx asm rs go zig d di nim swift f for f77 f90 f95 f03 f08 ada adb ads pas pp ml mli hs"
        " jl cr v odin vala pyx pxd pxi l ll y yy rl re ispc cl ";
    const char *dot = strrchr(strrchr(path, '/'), '.');
    if (dot == NULL)
        return strstr(path, "/include/") != NULL;
    g_autofree char *word = g_strconcat(" ", dot + 1, " ", NULL);
    return strcasestr(suffixes, word) != NULL;
}

int64_t source_modified_wall_ns(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? clock_timespec_ns(status.st_mtim) : 0;
}

static char *read_whole(int fd)
{
    const off_t size_bytes = lseek(fd, 0, SEEK_END);
    if (size_bytes <= 0 || size_bytes > SOURCE_MAX_BYTES)
        return NULL;
    g_autofree char *text = g_malloc0((size_t)size_bytes + 1);
    return file_read_at(fd, text, (size_t)size_bytes, 0) ? g_steal_pointer(&text) : NULL;
}

static void split_lines(SourceText *source)
{
    char *rest = source->text + text_bom_bytes(source->text);
    while (rest != NULL && *rest != '\0') {
        char *line = g_strchomp(strsep(&rest, "\n"));
        source->hash = XXH3_64bits_withSeed(line, strlen(line), source->hash);
        g_ptr_array_add(source->lines, line);
    }
}

SourceText *source_read(const char *path)
{
    g_autofree char *real_path = realpath(path, NULL);
    if (real_path == NULL || !is_named_as_source(real_path))
        return NULL;
    const int fd = file_open_nofollow(FILE_OWN_ROOT, real_path);
    if (fd < 0)
        return NULL;
    SourceText fields = {.text = read_whole(fd), .modified_wall_ns = source_modified_wall_ns(fd)};
    close(fd);
    if (fields.text == NULL)
        return NULL;
    fields.lines = g_ptr_array_new();
    split_lines(&fields);
    return g_atomic_rc_box_dup(sizeof fields, &fields);
}

SourceText *source_ref(SourceText *source)
{
    return g_atomic_rc_box_acquire(source);
}

static void clear(void *data)
{
    SourceText *source = data;
    g_ptr_array_unref(source->lines);
    g_free(source->text);
}

void source_unref(SourceText *source)
{
    g_atomic_rc_box_release_full(source, clear);
}
