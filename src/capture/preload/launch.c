#include "launch.h"

#include <gelf.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include <src/capture/preload/preload_paths.h>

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

ElfFile *launch_open_program(const char *program, char **path)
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

static bool has_interpreter(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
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

/* The loader then ignores a library that is given by its path. */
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
    /* The loader, run by its own name, has no interpreter either. */
    if (!has_interpreter(file->elf) && !has_dynamic_text(file, DT_SONAME, "ld-linux"))
        return "it is statically linked, so no library can be preloaded; link it dynamically, "
               "without -static, or look at its `faults` profile instead";
    if (has_dynamic_text(file, DT_NEEDED, "libasan.") ||
        has_dynamic_text(file, DT_NEEDED, "libtsan."))
        return "its sanitizer has to be the first library; build it without -fsanitize";
    if (has_dynamic_text(file, DT_NEEDED, "libc.musl"))
        return "it uses musl; build it against glibc";
    return NULL;
}

bool launch_check_program(const char *feature, const char *program, GError **error)
{
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = launch_open_program(program, &path);
    const char *obstacle = path != NULL ? find_obstacle(file, path) : NULL;
    return obstacle == NULL ||
           error_set(error, ERROR_FAILED, "--%s cannot follow %s: %s", feature, path, obstacle);
}

/* Beside the running program, so that a build tree and a moved installation use their own. */
static char *find_library_folder(const char *name, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(program != NULL ? program : "/");
    const char *const places[] = {"src/preload", "../" PRELOAD_DIR, INSTALL_PREFIX "/" PRELOAD_DIR};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_canonicalize_filename(places[i], home);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&folder);
    }
    error_set(error, ERROR_FAILED,
              "cannot find %s in %s; run `meson install`, or build all targets", name, places[2]);
    return NULL;
}

static void prepend(char ***environment, const char *variable, const char *item)
{
    const char *others = g_environ_getenv(*environment, variable);
    g_autofree char *value =
        g_strjoin(":", item, others != NULL && others[0] != '\0' ? others : NULL, NULL);
    *environment = g_environ_setenv(*environment, variable, value, true);
}

bool launch_add_library(const char *feature, char ***environment, GError **error)
{
    g_autofree char *name = g_strdup_printf("libdrilltop-%s.so", feature);
    g_autofree char *folder = find_library_folder(name, error);
    if (folder == NULL)
        return false;
    if (strpbrk(folder, ":;$") != NULL)
        return error_set(error, ERROR_FAILED,
                         "the loader cannot take a library from %s; move drilltop to a folder "
                         "without ':', ';' or '$' in its path",
                         folder);
    /* A space ends an item of LD_PRELOAD, but not one of LD_LIBRARY_PATH. */
    const bool spaced = strchr(folder, ' ') != NULL;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (spaced)
        prepend(environment, "LD_LIBRARY_PATH", folder);
    prepend(environment, "LD_PRELOAD", spaced ? name : path);
    return true;
}
