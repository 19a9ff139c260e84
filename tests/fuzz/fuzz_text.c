/* What other programs write. Each reader gets the same bytes. */
#include "capture/preload/program.h"
#include "drilltop/symbol/source.h"
#include "fuzz.h"
#include "sandbox.h"
#include "ui/state/output.h"

static void read_listing(const char *text)
{
    g_autoptr(GPtrArray) paths = program_listed_libraries(text);
    for (guint i = 0; i < paths->len; i++)
        g_assert_nonnull(strstr(text, paths->pdata[i]));
}

/* However the reads happen to cut it, a command's output gives the same lines. */
static void read_output(const char *bytes, size_t size_bytes)
{
    g_autoptr(CommandOutput) whole = output_new();
    g_autoptr(CommandOutput) pieces = output_new();
    output_add(whole, bytes, size_bytes);
    for (size_t i = 0; i < size_bytes; i++)
        output_add(pieces, bytes + i, 1);
    g_assert_cmpuint(output_end(whole), ==, output_end(pieces));
    for (uint64_t line = output_first(whole); line < output_end(whole); line++) {
        g_assert_cmpstr(output_line(whole, line), ==, output_line(pieces, line));
        g_assert_null(strchr(output_line(whole, line), '\033'));
    }
}

static void read_source(const char *bytes, size_t size_bytes)
{
    g_autoptr(SourceText) source = source_read(sandbox_put("source.c", bytes, size_bytes));
    for (guint i = 0; source != NULL && i < source->lines->len; i++)
        g_assert_null(strchr(source->lines->pdata[i], '\n'));
}

static void run(const char *bytes, size_t size_bytes)
{
    read_listing(bytes);
    read_output(bytes, size_bytes);
    read_source(bytes, size_bytes);
}

static void add_seeds(GPtrArray *seeds)
{
    static const char *const texts[] = {
        "\tlinux-vdso.so.1 (0x00007ffd0000)\n\tlibc.so.6 => /lib/a b/libc.so.6 (0x00007f000000)\n"
        "\tlibgone.so => not found\n\t/lib64/ld-linux-x86-64.so.2 (0x00007f100000)\n",
        "\033[1;31merror\033[0m\tcafé\b\bx\n 10%\r100%\r\n\033]0;title\a\033(B\033Pq\033\\done",
        "\xef\xbb\xbfint main(void)\r\n{\r\n\r\n}",
        NULL,
    };
    fuzz_add_texts(seeds, texts);
}

const FuzzTarget text_target = {"text", run, add_seeds};
