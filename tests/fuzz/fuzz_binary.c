/* An ELF file that a process has mapped: it is unwound through, named and disassembled. */
#include <gelf.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "drilltop/disasm/graph.h"
#include "drilltop/symbol/entries.h"
#include "drilltop/symbol/extract.h"
#include "drilltop/unwind/unwind.h"
#include "fuzz.h"
#include "image/private.h"
#include "sandbox.h"

#define PID 7
#define LOADED_AT UINT64_C(0x7f0000000000)
#define MAPPED_BYTES (1 << 20)
#define PROBED_BYTES 256
#define PROBE_STEP_BYTES 12

static const SymbolOptions no_debug_files;

static bool always_runs(G_GNUC_UNUSED int32_t pid, G_GNUC_UNUSED void *user)
{
    return true;
}

/* Each register holds the pc, and each word of the stack an address near it. */
static void unwind_from(Unwinder *unwinder, uint64_t pc)
{
    uint64_t registers[64];
    uint64_t stack[32];
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        registers[i] = pc;
    for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
        stack[i] = pc + 5 * i;
    const UnwindSample sample = {.pid = PID,
                                 .ip = pc,
                                 .register_abi = PERF_SAMPLE_REGS_ABI_64,
                                 .registers = registers,
                                 .stack = (const uint8_t *)stack,
                                 .stack_bytes = sizeof stack};
    g_assert_cmpuint(unwinder_unwind(unwinder, &sample).depth, >, 0);
}

static void unwind_through(const char *path, const ElfLayout *layout)
{
    struct stat status;
    g_assert_cmpint(stat(path, &status), ==, 0);
    uint64_t overflows = 0;
    const RecordedFiles files = {.cache_folder = "", .overflows = &overflows};
    g_autoptr(Spaces) spaces = spaces_new_recorded(&files, always_runs, NULL);
    spaces_map(spaces, PID,
               &(MapEvent){.start = LOADED_AT,
                           .size_bytes = MAPPED_BYTES,
                           .path = path,
                           .device_major = major(status.st_dev),
                           .device_minor = minor(status.st_dev),
                           .inode = status.st_ino});
    const UnwindMachine machine = layout->machine == EM_AARCH64 ? UNWIND_ARM64 : UNWIND_X86_64;
    g_autoptr(Unwinder) unwinder = unwinder_new(spaces, machine, unwind_register_mask(machine));
    unwind_from(unwinder, LOADED_AT + layout->stubs[0].offset + 16);
    for (uint64_t at = 0; at < PROBED_BYTES; at += PROBE_STEP_BYTES)
        unwind_from(unwinder, LOADED_AT + layout->text.offset + at);
}

static void name_and_disassemble(Image *image, const ElfLayout *layout)
{
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&no_debug_files);
    Naming naming;
    for (size_t i = 0; i < layout->segment_count; i++) {
        const ElfSegment *segment = &layout->segments[i];
        symbolizer_name(symbolizer, image, segment->extent.address + segment->memory_bytes - 8,
                        DETAIL_SOURCE, &naming);
    }
    const AddressRange range = {layout->text.address,
                                layout->text.address + MIN(layout->text.size_bytes, PROBED_BYTES)};
    g_autoptr(Code) code = extract_code(symbolizer, image, range, NULL);
    g_autoptr(Graph) graph = code != NULL ? graph_new(code) : NULL;
    for (guint i = 0; graph != NULL && i < graph->edges->len; i++)
        g_assert_cmpuint(g_array_index(graph->edges, Edge, i).to, <, graph->blocks->len);
}

static void ignore_entry(G_GNUC_UNUSED const FunctionEntry *entry, G_GNUC_UNUSED void *user)
{
}

static void run(const char *bytes, size_t size_bytes)
{
    const char *path = sandbox_put("binary", bytes, size_bytes);
    g_autoptr(Image) image = image_new_from_path(path, NULL);
    if (image == NULL)
        return;
    unwind_through(path, &image->layout);
    name_and_disassemble(image, &image->layout);
    entries_visit(image, &no_debug_files, ignore_entry, NULL);
}

/* The specimen, with no NUL at the end of that section where one is named. */
static GBytes *specimen_with_open_end(const char *section)
{
    char *bytes;
    gsize size_bytes;
    g_assert_true(g_file_get_contents(SPECIMEN_PATH, &bytes, &size_bytes, NULL));
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(FILE_OWN_ROOT, SPECIMEN_PATH));
    GElf_Shdr header;
    if (section != NULL && gelf_getshdr(elf_file_section(file, section), &header) != NULL)
        bytes[header.sh_offset + header.sh_size - 1] = 'x';
    return g_bytes_new_take(bytes, size_bytes);
}

static void add_seeds(GPtrArray *seeds)
{
    g_ptr_array_add(seeds, specimen_with_open_end(NULL));
    /* libdw once read past these. */
    g_ptr_array_add(seeds, specimen_with_open_end(".debug_str"));
    g_ptr_array_add(seeds, specimen_with_open_end(".debug_line_str"));
}

const FuzzTarget binary_target = {"binary", run, add_seeds};
