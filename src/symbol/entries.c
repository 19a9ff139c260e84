#include "drilltop/symbol/entries.h"

#include <gelf.h>

#include "search/debug_finder.h"
#include "tables/plain_name.h"

typedef struct {
    bool is_go;
    void (*visit)(const FunctionEntry *entry, void *user);
    void *user;
} Visitor;

static bool is_fragment(const char *symbol)
{
    return strstr(symbol, ".cold") != NULL || strstr(symbol, ".part.") != NULL;
}

static void visit_table(const Visitor *visitor, Elf *elf, Elf_Data *table, size_t names)
{
    GElf_Sym found;
    for (int i = 1; table != NULL && gelf_getsym(table, i, &found) != NULL; i++) {
        const uint32_t type = GELF_ST_TYPE(found.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || found.st_shndx == SHN_UNDEF)
            continue;
        const char *symbol = elf_strptr(elf, names, found.st_name);
        if (symbol == NULL || (!visitor->is_go && is_fragment(symbol)))
            continue;
        g_autofree char *name = (visitor->is_go ? plain_name_go : plain_name)(symbol);
        visitor->visit(&(FunctionEntry){symbol, name, found.st_value, type == STT_GNU_IFUNC},
                       visitor->user);
    }
}

static void visit_file(const Visitor *visitor, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;)
        if (gelf_getshdr(section, &header) != NULL &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            visit_table(visitor, elf, elf_section_read(section), header.sh_link);
}

void entries_visit(Image *image, const SymbolOptions *options,
                   void (*visit)(const FunctionEntry *entry, void *user), void *user)
{
    g_autoptr(ElfFile) binary = image_open_elf(image);
    if (binary == NULL)
        return;
    const Visitor visitor = {elf_file_section(binary, ".go.buildinfo") != NULL, visit, user};
    visit_file(&visitor, binary->elf);
    if (elf_file_section(binary, ".symtab") != NULL)
        return;
    DebugFinder *finder = finder_new(options);
    g_auto(DebugFile) debug = finder_find_debug(finder, image_module(image), image, binary);
    if (debug.file != NULL)
        visit_file(&visitor, debug.file->elf);
    finder_free(finder);
}
