/* Samples that are made up, cut short or paired with damaged files. */
#include "check.h"
#include "image/scratch.h"
#include "tracee.h"
#include "unwind/rule_cache.h"

#include <gelf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define GONE 5000000 /* above the kernel's highest pid */
#define ROUNDS 600
#define BASE UINT64_C(0x5500000000)
#define STACK UINT64_C(0x7f00000000)
#define KERNEL UINT64_C(0xffffffff81000000)

enum {
    ARM64_FP = 29,
    ARM64_LR,
    ARM64_SP,
    ARM64_PC
};

typedef struct {
    char *program;
    Spaces *spaces;
    Unwinder *unwinder;
    uint64_t registers[33];
    uint64_t stack[128];
    UnwindSample sample;
} Scene;

static void map_program(Spaces *spaces, const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    const MapEvent event = {
        .start = BASE,
        .size_bytes = 1 << 20,
        .path = path,
        .device_major = major(status.st_dev),
        .device_minor = minor(status.st_dev),
        .inode = status.st_ino,
    };
    spaces_map(spaces, GONE, &event);
}

/* Maps frames_arm64.S, which any host can unwind. */
static int set_up(void **state)
{
    Scene *scene = *state = g_new0(Scene, 1);
    scene->program = tracee_build("frames_arm64.S", "aarch64-linux-gnu-gcc -nostdlib -static-pie");
    scene->spaces = spaces_new();
    scene->unwinder = unwinder_new(scene->spaces, UNWIND_ARM64, unwind_register_mask(UNWIND_ARM64));
    scene->registers[ARM64_SP] = STACK;
    scene->sample = (UnwindSample){
        .pid = GONE,
        .register_abi = PERF_SAMPLE_REGS_ABI_64,
        .registers = scene->registers,
        .stack = (const uint8_t *)scene->stack,
        .stack_bytes = sizeof scene->stack,
    };
    if (scene->program != NULL)
        map_program(scene->spaces, scene->program);
    return 0;
}

static int tear_down(void **state)
{
    Scene *scene = *state;
    unwinder_free(scene->unwinder);
    spaces_free(scene->spaces);
    g_clear_pointer(&scene->program, tracee_remove);
    g_free(scene);
    return 0;
}

/* The run-time address of a label. */
static uint64_t at(const Scene *scene, const char *label)
{
    if (scene->program == NULL)
        skip();
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(FILE_OWN_ROOT, scene->program));
    Elf_Scn *symbols = elf_file_section(file, ".symtab");
    GElf_Shdr header;
    GElf_Sym symbol;
    assert_non_null(gelf_getshdr(symbols, &header));
    for (int i = 0; gelf_getsym(elf_getdata(symbols, NULL), i, &symbol) != NULL; i++) {
        if (strcmp(elf_strptr(file->elf, header.sh_link, symbol.st_name), label) == 0)
            return BASE + symbol.st_value;
    }
    fail_msg("no label %s", label);
    return 0;
}

/* `labels` names the frames, leaf first. */
static void expect(Scene *scene, const char *labels, bool truncated)
{
    g_auto(GStrv) names = g_strsplit(labels, " ", -1);
    const Stack stack = unwinder_unwind(scene->unwinder, &scene->sample);
    assert_int_equal(stack.depth, g_strv_length(names));
    for (uint32_t i = 0; i < stack.depth; i++)
        assert_in_range(at(scene, names[i]) - BASE - stack.locations[i].address, 0, i > 0);
    assert_int_equal(stack.truncated, truncated);
}

/* The leaf, called by `signed`, whose 32-byte frame is at stack[first], called by the root. */
static void stop_in_leaf(Scene *scene, uint64_t *registers, size_t first)
{
    registers[ARM64_PC] = at(scene, "leaf");
    registers[ARM64_LR] = at(scene, "in_signed");
    registers[ARM64_SP] = registers[ARM64_FP] = STACK + 8 * first;
    scene->stack[first + 1] = at(scene, "in_root") | UINT64_C(0x002b) << 48;
}

static void test_link_register_and_signed_return_address(void **state)
{
    Scene *scene = *state;
    stop_in_leaf(scene, scene->registers, 0);
    expect(scene, "leaf in_signed in_root", false);
    scene->stack[1] |= UINT64_C(0x1a5) << 39; /* as with 39-bit addresses */
    expect(scene, "leaf in_signed in_root", false);
}

static void test_a_short_copy_is_truncated_unless_the_chain_goes_on(void **state)
{
    Scene *scene = *state;
    stop_in_leaf(scene, scene->registers, 0);
    scene->sample.stack_bytes = 8;
    expect(scene, "leaf in_signed", true);
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER, at(scene, "leaf"), at(scene, "in_root")};
    scene->sample.callchain = chain;
    scene->sample.callchain_length = G_N_ELEMENTS(chain);
    expect(scene, "leaf in_signed in_root", false);
    scene->registers[ARM64_FP] += 64; /* now the chain began at some other frame */
    expect(scene, "leaf in_signed", true);
}

static void test_cfi_resumes_after_code_without_it(void **state)
{
    Scene *scene = *state;
    stop_in_leaf(scene, scene->registers, 6);
    scene->registers[ARM64_LR] = at(scene, "in_bare");
    scene->registers[ARM64_SP] = scene->registers[ARM64_FP] = STACK;
    scene->stack[0] = STACK + 8 * 6;
    scene->stack[1] = at(scene, "in_signed_again");
    expect(scene, "leaf in_bare in_signed_again in_root", false);
    /* This call went to another function, whose frame the pointer must have skipped. */
    scene->stack[1] = at(scene, "in_signed");
    expect(scene, "leaf in_bare in_signed in_root", true);
}

/* Many kernels' vDSO is like this: no CFI, and no record either. */
static void test_a_bare_leaf_in_another_image_keeps_its_caller(void **state)
{
    Scene *scene = *state;
    stop_in_leaf(scene, scene->registers, 0);
    spaces_map(scene->spaces, GONE,
               &(MapEvent){.start = 4096, .size_bytes = 4096, .path = "//anon"});
    scene->registers[ARM64_PC] = 4096;
    scene->registers[ARM64_LR] = at(scene, "in_signed_again");
    const Stack stack = unwinder_unwind(scene->unwinder, &scene->sample);
    assert_int_equal(stack.depth, 3);
    assert_int_equal(stack.locations[1].address, at(scene, "in_signed_again") - 1 - BASE);
    assert_false(stack.truncated);
}

static void test_signal_frame(void **state)
{
    Scene *scene = *state;
    scene->registers[ARM64_PC] = at(scene, "leaf");
    scene->registers[ARM64_LR] = at(scene, "signal_return");
    stop_in_leaf(scene, &scene->stack[39], 100);
    expect(scene, "leaf signal_return leaf in_signed in_root", false);
}

static void test_an_address_in_no_mapping_ends_the_stack(void **state)
{
    Scene *scene = *state;
    stop_in_leaf(scene, scene->registers, 0);
    scene->stack[1] = 0x1234;
    expect(scene, "leaf in_signed", true);
}

static void test_cfi_that_would_cost_gigabytes_is_ignored(void **state)
{
    Scene *scene = *state;
    const ImageAddress place = space_locate(spaces_find(scene->spaces, GONE), at(scene, "greedy"));
    g_auto(FrameDescription) entry = {0};
    assert_false(image_frame_description(place.image, place.address, &entry));
    assert_true(image_frame_description(place.image, at(scene, "leaf") - BASE, &entry));
}

static void test_kernel_frames_come_first(void **state)
{
    Scene *scene = *state;
    stop_in_leaf(scene, scene->registers, 0);
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, KERNEL, KERNEL + 100};
    scene->sample.callchain = chain;
    scene->sample.callchain_length = G_N_ELEMENTS(chain);
    scene->sample.in_kernel = true;
    Stack stack = unwinder_unwind(scene->unwinder, &scene->sample);
    assert_int_equal(stack.depth, 5);
    assert_int_equal(stack.locations[0].address, KERNEL);
    assert_int_equal(stack.locations[1].address, KERNEL + 99);
    assert_int_equal(stack.locations[1].module->kind, MODULE_KERNEL);
    assert_int_equal(stack.locations[2].module->kind, MODULE_FILE);

    scene->sample.register_abi = PERF_SAMPLE_REGS_ABI_NONE; /* a kernel thread */
    stack = unwinder_unwind(scene->unwinder, &scene->sample);
    assert_int_equal(stack.depth, 2);
    assert_false(stack.truncated);
}

static void test_rules_survive_the_cache_filling_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(Image) image = image_new_from_path("/proc/self/exe", NULL);
    g_autoptr(ElfFile) file = image_open_elf(image);
    GElf_Ehdr header;
    assert_non_null(gelf_getehdr(file->elf, &header));
    const Arch *arch = UNWIND_HOST == UNWIND_ARM64 ? &arch_arm64 : &arch_x86_64;
    const CodeSite start = {image, header.e_entry + 8, true};
    const FileSearch no_search = {0};
    RuleCache *cache = rule_cache_new(&no_search);
    for (uint64_t i = 0; i < RULE_CACHE_MAX_ROWS + 100; i++) {
        assert_int_equal(rule_cache_find(cache, arch, start)->kind, RULE_ROOT);
        const CodeSite nowhere = {image, BASE + 61 * i, false};
        assert_int_equal(rule_cache_find(cache, arch, nowhere)->kind, RULE_FRAME_POINTER);
    }
    rule_cache_free(cache);
}

static void damage(GRand *random, uint8_t *bytes, size_t size_bytes, const GElf_Shdr *tables)
{
    for (int i = g_rand_int_range(random, 1, 12); i > 0; i--) {
        const size_t starts[] = {0, tables->sh_offset, tables->sh_offset, size_bytes - 2000};
        const size_t offset = starts[g_rand_int_range(random, 0, 4)] + g_rand_int(random) % 700;
        bytes[offset] = g_rand_boolean(random) ? 0xff : (uint8_t)g_rand_int(random);
    }
}

/* Unwinds from all over the code, with a stack full of addresses in it. Gives the deepest. */
static uint32_t unwind_anywhere(GRand *random, const char *path, const GElf_Shdr *text)
{
    g_autoptr(Spaces) spaces = spaces_new();
    const uint64_t mask = unwind_register_mask(UNWIND_HOST);
    g_autoptr(Unwinder) unwinder = unwinder_new(spaces, UNWIND_HOST, mask);
    map_program(spaces, path);
    uint64_t stack[64];
    uint64_t registers[33];
    uint32_t deepest = 0;
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
            stack[i] = BASE + text->sh_offset + g_rand_int(random) % text->sh_size;
        for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
            registers[i] = STACK;
        registers[UNWIND_HOST == UNWIND_ARM64 ? ARM64_PC : 8] = stack[63];
        const UnwindSample sample = {
            .pid = GONE,
            .register_abi = PERF_SAMPLE_REGS_ABI_64,
            .registers = registers,
            .stack = (const uint8_t *)stack,
            .stack_bytes = sizeof stack,
        };
        const uint32_t depth = unwinder_unwind(unwinder, &sample).depth;
        assert_in_range(depth, 1, STACK_MAX_DEPTH);
        deepest = MAX(deepest, depth);
    }
    return deepest;
}

static void test_damaged_files(void **state)
{
    char *program = tracee_build("winding.c", "gcc -O2");
    if (program == NULL)
        skip();
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(FILE_OWN_ROOT, program));
    GElf_Shdr tables;
    GElf_Shdr text;
    assert_non_null(gelf_getshdr(elf_file_section(file, ".eh_frame_hdr"), &tables));
    assert_non_null(gelf_getshdr(elf_file_section(file, ".text"), &text));
    g_autofree char *original = NULL;
    size_t size_bytes;
    assert_true(g_file_get_contents(program, &original, &size_bytes, NULL));
    tracee_remove(program);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int still_unwound = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree uint8_t *bytes = g_memdup2(original, size_bytes);
        damage(random, bytes, size_bytes, &tables);
        const size_t kept = round % 10 == 0 ? g_rand_int(random) % size_bytes : size_bytes;
        g_autofree char *name = g_strdup_printf("%d", round);
        g_autofree char *path = scratch_write(state, name, bytes, kept);
        still_unwound += unwind_anywhere(random, path, &text) > 2;
        remove(path);
    }
    /* Otherwise the damage would stop at the door, and test little. */
    assert_true(still_unwound > ROUNDS / 4);
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(test_link_register_and_signed_return_address),
        SCENE_TEST(test_a_short_copy_is_truncated_unless_the_chain_goes_on),
        SCENE_TEST(test_cfi_resumes_after_code_without_it),
        SCENE_TEST(test_a_bare_leaf_in_another_image_keeps_its_caller),
        SCENE_TEST(test_signal_frame),
        SCENE_TEST(test_an_address_in_no_mapping_ends_the_stack),
        SCENE_TEST(test_cfi_that_would_cost_gigabytes_is_ignored),
        SCENE_TEST(test_kernel_frames_come_first),
        cmocka_unit_test(test_rules_survive_the_cache_filling_up),
        SCRATCH_TEST(test_damaged_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
