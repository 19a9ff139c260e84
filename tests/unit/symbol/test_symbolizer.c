/* Names this very program, the running kernel and its vDSO. */
#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "drilltop/base/clock.h"
#include "drilltop/image/file.h"
#include "drilltop/symbol/symbolizer.h"
#include "symbol/tables/elf_symbols.h"

static const SymbolOptions no_options = {0};

static uint64_t own_address(uintptr_t pointer)
{
    const struct link_map *program = _r_debug.r_map;
    return pointer - program->l_addr;
}

static uint32_t open_descriptors(void)
{
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    uint32_t count = 0;
    while (g_dir_read_name(listing) != NULL)
        count++;
    return count;
}

static void symbols_come_first_and_source_holds_no_descriptor(G_GNUC_UNUSED void **state)
{
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&no_options);
    g_autoptr(Image) image = image_new_from_path("/proc/self/exe", NULL);
    const uint64_t address = own_address((uintptr_t)open_descriptors);
    Naming naming;
    const NextLookup next =
        symbolizer_name(symbolizer, image, address + 1, DETAIL_FUNCTION, &naming);
    assert_int_equal(naming.state, NAME_FOUND);
    assert_string_equal(naming.frames[0].function, "open_descriptors");
    assert_int_equal(naming.function_start, address);
    assert_null(naming.frames[0].file);
    g_autoptr(ElfFile) file = elf_file_new(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    if (elf_file_section(file, ".debug_info") == NULL) {
        print_message("this build has no DWARF\n");
        skip();
    }
    assert_int_equal(next, LOOKUP_REFINE);

    const uint32_t descriptors = open_descriptors();
    for (uint32_t round = 0; round < 2; round++) {
        assert_int_equal(symbolizer_name(symbolizer, image, address, DETAIL_SOURCE, &naming),
                         LOOKUP_NONE);
        assert_true(g_str_has_suffix(naming.frames[0].file, "/symbol/test_symbolizer.c"));
        symbolizer_tidy(symbolizer, clock_now_ns());
        assert_int_equal(open_descriptors(), descriptors);
        symbolizer_tidy(symbolizer, clock_now_ns() + 3600 * NS_PER_S);
        assert_int_equal(open_descriptors(), descriptors);
    }
}

static void the_vdso_is_named(G_GNUC_UNUSED void **state)
{
#ifdef __aarch64__
    const char *name = "__kernel_clock_gettime";
#else
    const char *name = "__vdso_clock_gettime";
#endif
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(vdso);
    const uint64_t address = (uintptr_t)dlsym(vdso, name) - getauxval(AT_SYSINFO_EHDR);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&no_options);
    g_autoptr(Image) image = image_new(MODULE_VDSO);
    Naming naming;
    symbolizer_name(symbolizer, image, address, DETAIL_SOURCE, &naming);
    assert_int_equal(naming.state, NAME_FOUND);
    assert_string_equal(naming.frames[0].function, name);
}

#ifdef __aarch64__
#define JUMP "b 1f\n"
#else
#define JUMP ".byte 0xe9\n .long 1f - . - 4\n"
#endif

/* As such a vDSO has it: an export that only jumps, and then a function with no symbol. */
void forwarder(void);
__asm__(".pushsection .text\n .globl forwarder\n .type forwarder, %function\n forwarder:\n" JUMP
        ".size forwarder, . - forwarder\n .balign 16\n"
        "1: .cfi_startproc\n .fill 32\n .cfi_endproc\n .popsection");

static void the_function_behind_a_forwarder_takes_its_name(G_GNUC_UNUSED void **state)
{
    g_autoptr(Image) image = image_new_from_path("/proc/self/exe", NULL);
    g_autoptr(ElfFile) file = image_open_elf(image);
    g_autoptr(SymbolTable) functions = symbol_table_new();
    g_autoptr(SymbolTable) forwarded = symbol_table_new();
    elf_symbols_add(functions, file, image);
    symbol_table_finish(functions);
    vdso_symbols_add(forwarded, file, functions, image);
    symbol_table_finish(forwarded);
    Symbol symbol;
    assert_true(symbol_table_find(forwarded, own_address((uintptr_t)forwarder) + 24, &symbol));
    assert_string_equal(symbol.name, "forwarder");
    assert_int_equal(symbol.size_bytes, 32);
}

static void the_running_kernel_is_named_or_said_to_be_hidden(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("/proc/kallsyms", &text, NULL, NULL));
    const char *entry = strstr(text, " T schedule\n");
    assert_non_null(entry);
    const uint64_t address = strtoull(entry - 16, NULL, 16);

    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&no_options);
    g_autoptr(Image) image = image_new(MODULE_KERNEL);
    Naming naming;
    symbolizer_name(symbolizer, image, address + 4, DETAIL_FUNCTION, &naming);
    assert_int_equal(naming.state, address != 0 ? NAME_FOUND : NAME_KERNEL_HIDDEN);
    assert_int_equal(naming.function_start, address);
    g_autofree char *name = symbolizer_kernel_function(symbolizer, address + 4);
    assert_int_equal(g_strcmp0(name, address != 0 ? "schedule" : NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_come_first_and_source_holds_no_descriptor),
        cmocka_unit_test(the_vdso_is_named),
        cmocka_unit_test(the_function_behind_a_forwarder_takes_its_name),
        cmocka_unit_test(the_running_kernel_is_named_or_said_to_be_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
