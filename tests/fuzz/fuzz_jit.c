/* A perf map or a jitdump, and the names in it on their way to a screen. */
#include <fcntl.h>
#include <unistd.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/text.h"
#include "fuzz.h"
#include "sandbox.h"
#include "symbol/jit/jit_log.h"
#include "symbol/tables/plain_name.h"

#define FIRST_ADDRESS 0x1000
#define LAST_ADDRESS 0x1100
#define COLUMNS 20

static void read_file(JitLog *log, const char *bytes, size_t size_bytes)
{
    const int fd = open(sandbox_put("jit", bytes, size_bytes), O_RDONLY | O_CLOEXEC);
    jit_log_read(log, fd);
    close(fd);
}

static void show(const char *name)
{
    g_autofree char *plain = plain_name(name);
    g_autofree char *safe = text_safe(plain, false);
    g_assert_true(g_utf8_validate(safe, -1, NULL) && strpbrk(safe, "\033\n\r\t") == NULL);
    g_autofree char *cut = text_cut(safe, COLUMNS, "…");
    g_assert_cmpuint(text_width(cut), <=, COLUMNS);
}

/* A file that is read as it grows gives the same names as one that is read at once. */
static void compare_readings(JitFormat format, const char *bytes, size_t size_bytes)
{
    g_autoptr(JitLog) whole = jit_log_new(format);
    g_autoptr(JitLog) grown = jit_log_new(format);
    read_file(grown, bytes, size_bytes / 2);
    read_file(grown, bytes, size_bytes);
    read_file(whole, bytes, size_bytes);
    for (uint64_t address = FIRST_ADDRESS; address < LAST_ADDRESS; address += 16) {
        Symbol one, other;
        const bool found = code_map_find(whole->code, address, &one);
        g_assert_true(code_map_find(grown->code, address, &other) == found);
        if (!found)
            continue;
        g_assert_cmpstr(one.name, ==, other.name);
        g_assert_cmpuint(address - one.start, <, one.size_bytes);
        if (address - one.start < 16)
            show(one.name);
    }
}

static void run(const char *bytes, size_t size_bytes)
{
    compare_readings(JIT_PERF_MAP, bytes, size_bytes);
    compare_readings(JIT_DUMP, bytes, size_bytes);
}

static void put_words(GByteArray *out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes_put_uint(out, words[i], 8);
}

static void add_seeds(GPtrArray *seeds)
{
    static const char *const maps[] = {
        "1000 20 LazyCompile:*work app.js:3\n0x1010 0x40 Ljava/lang/String;::hashCode\r\n",
        "1000 10 _ZNSt6vectorIiE9push_backB5cxx11ERKi.part.0\n1020 10 _RNvCs1_3app4main\n"
        "1040 10 sum._omp_fn.0.cold@plt\n1060 10 \033[31m\xe5\x90\x8d\xe2\x80\xae\xff\n",
        NULL,
    };
    fuzz_add_texts(seeds, maps);

    /* A header; a load of 32 bytes with a name of one word; and a move of them. */
    const uint64_t header[] = {0x14a695444, 40, 0, 0, 0};
    const uint64_t load[] = {UINT64_C(64) << 32, 0, 0, 0x1000, 0x1000, 32, 1, 'f'};
    const uint64_t move[] = {UINT64_C(64) << 32 | 1, 0, 0, 0x1040, 0x1000, 0x1040, 32, 1};
    GByteArray *dump = g_byte_array_new();
    put_words(dump, header, G_N_ELEMENTS(header));
    put_words(dump, load, G_N_ELEMENTS(load));
    put_words(dump, move, G_N_ELEMENTS(move));
    g_ptr_array_add(seeds, g_byte_array_free_to_bytes(dump));
}

const FuzzTarget jit_target = {"jit", run, add_seeds};
