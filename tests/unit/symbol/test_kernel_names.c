#include "check.h"

#include <glib/gstdio.h>

#include "drilltop/base/clock.h"
#include "symbol/kernel_names.h"

#define CORE                                       \
    "0000000000000000 A fixed_percpu_data\n"       \
    "ffffffff81000000 T _stext\n"                  \
    "ffffffff81000000 T startup\n"                 \
    "ffffffff81000100 T __sched_text_start\n"      \
    "ffffffff81000100 t __schedule\n"              \
    "ffffffff810001f0 t __pfx_clear_page.isra.0\n" \
    "ffffffff81000200 t clear_page.isra.0\n"       \
    "ffffffff81000300 T _etext\n"                  \
    "ffffffff82000000 D jiffies\n"

typedef struct {
    char *proc;
    KernelNames *kernel;
    NamingBuilder builder;
    uint64_t now_ns;
} Fixture;

static void put(const Fixture *fixture, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(fixture->proc, name, NULL);
    if (text != NULL)
        assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    else
        g_remove(path);
}

static int set_up(void **state)
{
    Fixture *fixture = *state = g_new0(Fixture, 1);
    fixture->proc = g_dir_make_tmp("drilltop-XXXXXX", NULL);
    fixture->kernel = kernel_names_new(fixture->proc);
    naming_builder_init(&fixture->builder);
    return 0;
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    put(fixture, "kallsyms", NULL);
    put(fixture, "modules", NULL);
    g_rmdir(fixture->proc);
    g_free(fixture->proc);
    kernel_names_free(fixture->kernel);
    naming_builder_clear(&fixture->builder);
    g_free(fixture);
    return 0;
}

/* "function" or "function [module]"; "" where there is no name. */
static void expect(Fixture *fixture, uint64_t address, const char *expected)
{
    fixture->now_ns += 2 * NS_PER_S;
    kernel_names_find(fixture->kernel, address, fixture->now_ns, &fixture->builder);
    const Naming *naming = &fixture->builder.naming;
    g_autofree char *found = g_strjoin(
        " ", naming->state == NAME_FOUND ? naming->frames[0].function : "", naming->module, NULL);
    assert_string_equal(found, expected);
}

static void marks_end_functions_and_name_nothing(void **state)
{
    put(*state, "kallsyms", CORE);
    expect(*state, 0xffffffff81000000, "startup");
    expect(*state, 0xffffffff810001ef, "__schedule");
    expect(*state, 0xffffffff810001f0, "");
    expect(*state, 0xffffffff810002ff, "clear_page");
    expect(*state, 0xffffffff81000300, "");
    expect(*state, 0x10, "");
}

static void static_functions_of_one_name_are_numbered(void **state)
{
    put(*state, "kallsyms",
        "ffffffff81000000 t show.part.0\n"
        "ffffffff81000100 t show\n"
        "ffffffff81000200 T other\n"
        "ffffffff81001000 t show\n"
        "ffffffff81001100 t other.cold\n"
        "ffffffff81002000 T _etext\n"
        "ffffffffc0000000 t show\t[xfs]\n");
    expect(*state, 0xffffffff81000010, "show #1");
    expect(*state, 0xffffffff81000110, "show #1");
    expect(*state, 0xffffffff81001010, "show #2");
    expect(*state, 0xffffffff81001110, "other");
    expect(*state, 0xffffffffc0000010, "show [xfs]");
}

static void modules_come_and_go(void **state)
{
    put(*state, "kallsyms", CORE);
    expect(*state, 0xffffffffc0000010, "");

    put(*state, "kallsyms", CORE "ffffffffc0000000 t ext4_read\t[ext4]\n");
    put(*state, "modules", "ext4 4096 1 - Live 0xffffffffc0000000\n");
    expect(*state, 0xffffffffc0000010, "ext4_read [ext4]");
    expect(*state, 0xffffffffc0001000, "");

    put(*state, "kallsyms", CORE "ffffffffc0000000 t xfs_read\t[xfs]\n");
    put(*state, "modules", "xfs 4096 0 - Live 0xffffffffc0000000 (OE)\n");
    expect(*state, 0xffffffffc0000010, "xfs_read [xfs]");

    /* Only the count of users changes, which is no reason to read kallsyms again. */
    put(*state, "kallsyms", NULL);
    put(*state, "modules", "xfs 4096 7 - Live 0xffffffffc0000000 (OE)\n");
    expect(*state, 0xffffffffc0000010, "xfs_read [xfs]");
}

static void a_new_bpf_program_replaces_an_old_one(void **state)
{
    Fixture *fixture = *state;
    put(fixture, "kallsyms", CORE "ffffffffc0100000 t bpf_prog_6deef7357e7b4530_old\t[bpf]\n");
    expect(fixture, 0xffffffffc0100020, "bpf_prog_6deef7357e7b4530_old [bpf]");
    kernel_names_add(fixture->kernel, 0xffffffffc0100010, 0x40, "bpf_prog_0123456789abcdef_new");
    expect(fixture, 0xffffffffc0100020, "bpf_prog_0123456789abcdef_new [bpf]");
    assert_int_equal(fixture->builder.naming.function_size, 0x40);
}

static void hidden_addresses_are_said_to_be_hidden(void **state)
{
    Fixture *fixture = *state;
    put(fixture, "kallsyms", "0000000000000000 T _stext\n0000000000000000 T startup\n");
    expect(fixture, 0xffffffff81000000, "");
    assert_int_equal(fixture->builder.naming.state, NAME_KERNEL_HIDDEN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(marks_end_functions_and_name_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(static_functions_of_one_name_are_numbered, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(modules_come_and_go, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_new_bpf_program_replaces_an_old_one, set_up, tear_down),
        cmocka_unit_test_setup_teardown(hidden_addresses_are_said_to_be_hidden, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
