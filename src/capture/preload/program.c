#include "program.h"

#include <gelf.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "drilltop/base/error.h"

#define MAX_INTERPRETERS 5 /* the kernel's own limit */
#define SHEBANG_BYTES 256

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

static char *read_interpreter(int fd)
{
    char line[SHEBANG_BYTES + 1] = {0};
    if (pread(fd, line, SHEBANG_BYTES, 0) < 2 || !g_str_has_prefix(line, "#!"))
        return NULL;
    const char *name = line + 2 + strspn(line + 2, " \t");
    return g_strndup(name, strcspn(name, " \t\n"));
}

ElfFile *program_open(const char *program, char **path)
{
    *path = g_find_program_in_path(program);
    for (int i = 0; *path != NULL && i <= MAX_INTERPRETERS; i++) {
        const int fd = file_open_regular(FILE_OWN_ROOT, *path);
        char *interpreter = fd >= 0 ? read_interpreter(fd) : NULL;
        if (interpreter == NULL)
            return elf_file_new(fd);
        close(fd);
        g_free(*path);
        *path = interpreter;
    }
    return NULL;
}

char *program_loader(const ElfFile *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        char path[PATH_MAX] = {0};
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof path &&
            file_read_at(file->fd, path, segment.p_filesz, segment.p_offset))
            return g_strdup(path);
    }
    return NULL;
}

/* A line is "\tlibc.so.6 => /lib/libc.so.6 (0x7f00)", or the same without a name and an arrow. */
GPtrArray *program_listed_libraries(const char *listing)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        char *address = g_strrstr(*line, " (0x");
        if (address == NULL)
            continue;
        *address = '\0';
        const char *arrow = strstr(*line, " => ");
        g_ptr_array_add(paths, g_strdup(arrow != NULL ? arrow + strlen(" => ") : g_strchug(*line)));
    }
    return paths;
}

static bool has_dynamic_text(const ElfFile *file, int64_t tag, const char *prefix)
{
    Elf_Scn *section = elf_file_section(file, ".dynamic");
    GElf_Shdr header;
    if (section == NULL || gelf_getshdr(section, &header) == NULL)
        return false;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != NULL; i++) {
        const char *text =
            entry.d_tag == tag ? elf_strptr(file->elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (text != NULL && g_str_has_prefix(text, prefix))
            return true;
    }
    return false;
}

/* For such a program, the loader ignores a preloaded library that is given by its path. */
static bool gains_privilege(const char *path)
{
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0))
        return false;
    const mode_t setgid_bits = S_ISGID | S_IXGRP;
    return ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
           ((file.st_mode & setgid_bits) == setgid_bits && file.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *find_obstacle(const ElfFile *file, const char *path)
{
    if (gains_privilege(path))
        return "it is setuid, setgid or has capabilities, so it ignores preloaded libraries; run "
               "drilltop as the file's owner, or run a copy made with cp";
    GElf_Ehdr header;
    if (file == NULL || gelf_getehdr(file->elf, &header) == NULL)
        return NULL;
    if (header.e_machine != OWN_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64)
        return "it is built for another architecture than drilltop; build it for this one";
    /* The dynamic loader itself, run as a program, also has no PT_INTERP. */
    g_autofree char *loader = program_loader(file);
    if (loader == NULL && !has_dynamic_text(file, DT_SONAME, "ld-linux"))
        return "it is statically linked, so no library can be preloaded; link it dynamically, "
               "without -static, or look at its `faults` profile instead";
    if (has_dynamic_text(file, DT_NEEDED, "libasan.") ||
        has_dynamic_text(file, DT_NEEDED, "libtsan."))
        return "its sanitizer has to be the first library; build it without -fsanitize";
    if (has_dynamic_text(file, DT_NEEDED, "libc.musl"))
        return "it uses musl; build it against glibc";
    return NULL;
}

bool program_check_preloading(const char *feature, const char *program, GError **error)
{
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = program_open(program, &path);
    const char *obstacle = path != NULL ? find_obstacle(file, path) : NULL;
    return obstacle == NULL ||
           error_set(error, ERROR_FAILED, "--%s cannot follow %s: %s", feature, path, obstacle);
}
