#include "debug_finder.h"

#include <lzma.h>
#include <string.h>
#include <sys/stat.h>

#include "downloader.h"
#include "drilltop/base/lock.h"

#define SYSTEM_DIR "/usr/lib/debug"
#define MAX_CRC_BYTES (INT64_C(4) << 30)
#define MAX_BUILD_ID_BYTES 64

struct DebugFinder {
    char **dirs;        /* the user's */
    GMutex lock;        /* for `listed` */
    GHashTable *listed; /* build id to paths of files directly in `dirs`; NULL until needed */
    Downloader *downloader;
};

typedef struct {
    Image *image;
    const char *build_id; /* "" where only the CRC can vouch for a file */
    uint32_t crc;
    bool takes_any;     /* dwz's files may hold nothing but strings */
    bool wants_symbols; /* so a file without DWARF is better than none */
    bool (*accepts)(const ElfFile *file, void *user); /* if set, it alone judges each file */
    void *user;
    bool settled; /* the search is over */
    DebugFile found;
} FileQuery;

DebugFinder *finder_new(const SymbolOptions *options)
{
    DebugFinder *finder = g_new0(DebugFinder, 1);
    g_mutex_init(&finder->lock);
    finder->dirs =
        options->debug_dirs != NULL ? g_strdupv((char **)options->debug_dirs) : g_new0(char *, 1);
    finder->downloader = options->debuginfod ? downloader_new() : NULL;
    return finder;
}

void finder_free(DebugFinder *finder)
{
    g_strfreev(finder->dirs);
    g_clear_pointer(&finder->listed, g_hash_table_unref);
    downloader_free(finder->downloader);
    g_mutex_clear(&finder->lock);
    g_free(finder);
}

void debug_file_clear(DebugFile *debug)
{
    g_clear_pointer(&debug->file, elf_file_free);
    g_clear_pointer(&debug->path, g_free);
    g_clear_pointer(&debug->awaited_id, g_free);
}

static bool has_crc(const FileQuery *search, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    if (status.st_size > MAX_CRC_BYTES) {
        if (search->image != NULL)
            image_add_notice(search->image, "its debug file is over 4 GiB, too large to match by "
                                            "checksum; link it with --build-id");
        return false;
    }
    uint32_t crc = 0;
    uint8_t block[32 << 10];
    for (uint64_t done = 0; done < (uint64_t)status.st_size; done += sizeof block) {
        const size_t size_bytes = MIN(sizeof block, (uint64_t)status.st_size - done);
        if (!file_read_at(fd, block, size_bytes, done))
            return false;
        crc = lzma_crc32(block, size_bytes, crc);
    }
    return crc == search->crc;
}

static void try_file(FileQuery *search, int fd, const char *path)
{
    g_autoptr(ElfFile) file = elf_file_new(fd);
    if (file == NULL)
        return;
    image_leave_mount(search->image, file->fd);
    if (search->accepts != NULL) {
        search->settled = search->accepts(file, search->user);
        search->found.path = search->settled ? g_strdup(path) : NULL;
        return;
    }
    const bool settles = search->takes_any || elf_file_has_dwarf(file);
    const bool helps = search->wants_symbols && search->found.file == NULL &&
                       elf_file_section(file, ".symtab") != NULL;
    if (!settles && !helps)
        return;
    g_autofree char *build_id = elf_file_build_id(file);
    if (search->build_id[0] != '\0' ? strcmp(build_id, search->build_id) != 0
                                    : !has_crc(search, file->fd))
        return;
    debug_file_clear(&search->found);
    search->found = (DebugFile){.file = g_steal_pointer(&file), .path = g_strdup(path)};
    search->settled = settles;
}

static void G_GNUC_PRINTF(2, 3) try_path(FileQuery *search, const char *format, ...)
{
    if (search->settled)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    try_file(search, file_open_regular(FILE_OWN_ROOT, path), path);
    if (!search->settled && search->image != NULL && path[0] == '/')
        try_file(search, image_open_in_container(search->image, path), path);
}

static void list_dir(GHashTable *listed, const char *dir)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        g_autoptr(ElfFile) file = elf_file_new(file_open_regular(FILE_OWN_ROOT, path));
        if (file == NULL)
            continue;
        g_autofree char *build_id = elf_file_build_id(file);
        GPtrArray *paths = g_hash_table_lookup(listed, build_id);
        if (paths == NULL) {
            paths = g_ptr_array_new_with_free_func(g_free);
            g_hash_table_insert(listed, g_steal_pointer(&build_id), paths);
        }
        g_ptr_array_add(paths, g_steal_pointer(&path));
    }
}

static const GPtrArray *listed_paths(DebugFinder *finder, const char *build_id)
{
    LOCK_SCOPE(&finder->lock);
    if (finder->listed == NULL) {
        finder->listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                               (GDestroyNotify)g_ptr_array_unref);
        for (char **dir = finder->dirs; *dir != NULL; dir++)
            list_dir(finder->listed, *dir);
    }
    return g_hash_table_lookup(finder->listed, build_id);
}

/* People copy debug files into a folder under whatever names they like. */
static void try_listed(DebugFinder *finder, FileQuery *search)
{
    const GPtrArray *paths = listed_paths(finder, search->build_id);
    for (uint32_t i = 0; paths != NULL && i < paths->len; i++)
        try_path(search, "%s", (const char *)paths->pdata[i]);
}

/* A recording's build ids are untrusted, and become part of paths and URLs. */
static bool is_build_id(const char *text)
{
    const size_t length = strspn(text, "0123456789abcdef");
    return text[length] == '\0' && length > 2 && length <= 2 * MAX_BUILD_ID_BYTES;
}

static void try_build_id(DebugFinder *finder, FileQuery *search)
{
    const char *id = search->build_id;
    if (!is_build_id(id))
        return;
    for (char **dir = finder->dirs; *dir != NULL; dir++) {
        try_path(search, "%s/.build-id/%.2s/%s.debug", *dir, id, id + 2);
        try_path(search, "%s" SYSTEM_DIR "/.build-id/%.2s/%s.debug", *dir, id, id + 2);
        try_path(search, "%s/%s/debuginfo", *dir, id);
    }
    if (!search->settled)
        try_listed(finder, search);
    try_path(search, SYSTEM_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
}

static void try_download(DebugFinder *finder, FileQuery *search)
{
    if (search->settled || finder->downloader == NULL || !is_build_id(search->build_id))
        return;
    bool awaited = false;
    g_autofree char *path = downloader_get(finder->downloader, search->build_id, &awaited);
    if (path != NULL)
        try_path(search, "%s", path);
    if (awaited)
        search->found.awaited_id = g_strdup(search->build_id);
}

bool finder_awaits(DebugFinder *finder, const char *build_id)
{
    bool awaited = false;
    g_free(downloader_get(finder->downloader, build_id, &awaited));
    return awaited;
}

static Cursor section_cursor(const ElfFile *file, const char *name)
{
    return elf_section_cursor(file != NULL ? elf_file_section(file, name) : NULL);
}

/* A file name, padding to four bytes, and a CRC. NULL where there is no sound link. */
static const char *read_debuglink(const ElfFile *binary, uint32_t *crc)
{
    Cursor cursor = section_cursor(binary, ".gnu_debuglink");
    const char *name = cursor_string(&cursor);
    cursor_take(&cursor, 3 - strlen(name) % 4);
    *crc = cursor_u32(&cursor);
    return !cursor.failed && strchr(name, '/') == NULL ? name : NULL;
}

static void try_name(const DebugFinder *finder, FileQuery *search, const char *folder,
                     const char *name)
{
    for (char **dir = finder->dirs; *dir != NULL; dir++) {
        try_path(search, "%s/%s", *dir, name);
        try_path(search, "%s/%s/%s", *dir, folder, name);
    }
    try_path(search, "%s/%s", folder, name);
    try_path(search, "%s/.debug/%s", folder, name);
    try_path(search, SYSTEM_DIR "/%s/%s", folder, name);
}

DebugFile finder_find_debug(DebugFinder *finder, const Module *module, Image *image,
                            const ElfFile *binary)
{
    FileQuery search = {.image = image, .build_id = module->build_id};
    search.wants_symbols = binary == NULL || elf_file_section(binary, ".symtab") == NULL;
    try_build_id(finder, &search);

    const char *link = read_debuglink(binary, &search.crc);
    g_autofree char *folder = g_path_get_dirname(module->path);
    if (link != NULL)
        try_name(finder, &search, folder, link);
    if (module->kind == MODULE_FILE && module->build_id[0] != '\0') {
        g_autofree char *usual = g_strconcat(module_name(module), ".debug", NULL);
        try_name(finder, &search, folder, usual);
        for (char **dir = finder->dirs; *dir != NULL; dir++)
            try_path(&search, "%s/%s", *dir, module->path);
    }
    try_download(finder, &search);
    return search.found;
}

DebugFile finder_find_shared(DebugFinder *finder, Image *image, const ElfFile *debug,
                             const char *path)
{
    Cursor cursor = section_cursor(debug, ".gnu_debugaltlink");
    const char *link = cursor_string(&cursor);
    g_autofree char *build_id =
        file_format_build_id(cursor.at, MIN(cursor_left(&cursor), MAX_BUILD_ID_BYTES + 1));
    if (!is_build_id(build_id))
        return (DebugFile){0};

    FileQuery search = {.image = image, .build_id = build_id, .takes_any = true};
    try_build_id(finder, &search);
    g_autofree char *folder = g_path_get_dirname(path);
    if (link[0] != '/')
        try_path(&search, "%s/%s", folder, link);
    else
        try_path(&search, "%s", link);
    /* Fedora's links are relative to the debug file's real place, and Debian's are absolute. */
    const char *within = strstr(link, "/.dwz/");
    for (char **dir = finder->dirs; within != NULL && *dir != NULL; dir++) {
        try_path(&search, "%s%s", *dir, within);
        try_path(&search, "%s" SYSTEM_DIR "%s", *dir, within);
    }
    if (within != NULL)
        try_path(&search, SYSTEM_DIR "%s", within);
    try_download(finder, &search);
    return search.found;
}

bool finder_try_split(DebugFinder *finder, Image *image, const char *build_folder, const char *name,
                      bool (*accepts)(const ElfFile *file, void *user), void *user)
{
    FileQuery search = {.image = image, .accepts = accepts, .user = user};
    g_autofree char *folder = g_path_get_dirname(image_module(image)->path);
    g_autofree char *base_name = g_path_get_basename(name);
    if (name[0] == '/')
        try_path(&search, "%s", name);
    else if (build_folder != NULL && build_folder[0] == '/')
        try_path(&search, "%s/%s", build_folder, name);
    try_name(finder, &search, folder, name);
    if (strcmp(name, base_name) != 0)
        try_name(finder, &search, folder, base_name);
    debug_file_clear(&search.found);
    return search.settled;
}

/* A debug file has the build id too, but its code has been left out. */
static bool is_binary_with(const ElfFile *file, void *build_id)
{
    g_autofree char *found = elf_file_build_id(file);
    return strcmp(found, build_id) == 0 && elf_file_section(file, ".text") != NULL;
}

char *finder_find_binary(const char *path, const char *build_id, void *user)
{
    DebugFinder *finder = user;
    if (!is_build_id(build_id))
        return NULL;
    FileQuery search = {.build_id = build_id, .accepts = is_binary_with, .user = (void *)build_id};
    try_listed(finder, &search);
    for (char **dir = finder->dirs; *dir != NULL; dir++) {
        try_path(&search, "%s/%s", *dir, path);
        try_path(&search, "%s/.build-id/%.2s/%s", *dir, build_id, build_id + 2);
        try_path(&search, "%s/.build-id/%.2s/%s/elf", *dir, build_id, build_id + 2);
        try_path(&search, "%s/%s/executable", *dir, build_id);
    }
    try_build_id(finder, &search);
    return search.found.path;
}
