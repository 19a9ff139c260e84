#include "plain_name.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define MANGLED_MAX_BYTES 8192
/* libiberty refuses longer C++ symbols. What lies past this is mostly parameters, which go anyway.
 */
#define CXX_MANGLED_MAX_BYTES 1024

typedef int (*Demangler)(const char *mangled, int options, demangle_callbackref emit, void *user);

typedef struct {
    GString *text;
    jmp_buf full;
} DemanglerOutput;

/*
 * Back references let a short symbol expand exponentially, and the demanglers offer no way to stop
 * but a jump. Their callback forms hold no heap memory, bar one small buffer for a Punycode word.
 */
static void emit(const char *piece, size_t size_bytes, void *user)
{
    DemanglerOutput *output = user;
    g_string_append_len(output->text, piece, (gssize)size_bytes);
    if (output->text->len > PLAIN_NAME_MAX_BYTES)
        longjmp(output->full, 1);
}

static bool demangle_with(Demangler demangler, const char *symbol, int options, GString *text)
{
    DemanglerOutput output = {.text = g_string_truncate(text, 0)};
    if (setjmp(output.full) != 0)
        return true;
    return demangler(symbol, options, emit, &output) != 0;
}

static bool starts_clone_suffix(const char *dot)
{
    static const char *const kinds[] = {"cold", "part",       "isra",   "constprop",  "lto_priv",
                                        "llvm", "localalias", "__uniq", "specialized"};
    const size_t length = strcspn(dot + 1, ".");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strlen(kinds[i]) == length && strncmp(dot + 1, kinds[i], length) == 0)
            return true;
    }
    /* Nested functions, and statics that link-time optimisation had to disambiguate. */
    return length > 0 && strspn(dot + 1, "0123456789") == length && dot[1 + length] == '\0';
}

static void cut_clone_suffix(char *symbol)
{
    for (char *dot = strchr(symbol, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        /* Each OpenMP region is code of its own, with this name in DWARF too. */
        if (g_str_has_prefix(dot, "._omp_fn.") || g_str_has_prefix(dot, ".omp_outlined.")) {
            dot = strchr(dot + 1, '.');
        } else if (dot != symbol && starts_clone_suffix(dot)) {
            *dot = '\0';
            return;
        }
    }
}

static void erase_abi_tags(GString *text)
{
    const char *tag = NULL;
    while ((tag = strstr(text->str, "[abi:")) != NULL && strchr(tag, ']') != NULL)
        g_string_erase(text, tag - text->str, strchr(tag, ']') + 1 - tag);
}

static char *finish(GString *text)
{
    if (text->len > PLAIN_NAME_MAX_BYTES)
        g_string_append(g_string_truncate(text, PLAIN_NAME_MAX_BYTES - 3), "...");
    return g_string_free(text, false);
}

char *plain_name(const char *symbol)
{
    g_autofree char *bare = g_strndup(symbol, strnlen(symbol, MANGLED_MAX_BYTES));
    const bool is_stub = g_str_has_suffix(bare, "@plt");
    if (bare[0] != '@')
        bare[strcspn(bare, "@")] = '\0';
    g_autofree char *head = g_strndup(bare, strnlen(bare, CXX_MANGLED_MAX_BYTES));

    /* Rust goes first, because its older mangling is also valid C++. */
    GString *text = g_string_new(NULL);
    if (demangle_with(rust_demangle_callback, bare, DMGL_NO_OPTS, text) ||
        demangle_with(cplus_demangle_v3_callback, head, DMGL_NO_OPTS, text)) {
        erase_abi_tags(text);
    } else {
        cut_clone_suffix(bare);
        g_string_assign(text, bare);
    }
    if (is_stub)
        g_string_append(text, "@plt");
    return finish(text);
}

char *plain_name_go(const char *symbol)
{
    /* Go's own names hold a package and a dot; the rest came in through cgo. */
    if (strchr(symbol, '.') == NULL || g_str_has_prefix(symbol, "_Z"))
        return plain_name(symbol);
    GString *text = g_string_new_len(symbol, (gssize)strnlen(symbol, MANGLED_MAX_BYTES));
    if (g_str_has_suffix(text->str, ".abi0"))
        g_string_truncate(text, text->len - strlen(".abi0"));
    return finish(text);
}

char *plain_parameters(const char *symbol)
{
    g_autofree char *bare = g_strndup(symbol, MIN(strcspn(symbol, ".@"), CXX_MANGLED_MAX_BYTES));
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) whole = g_string_new(NULL);
    if (!demangle_with(cplus_demangle_v3_callback, bare, DMGL_NO_OPTS, name) ||
        !demangle_with(cplus_demangle_v3_callback, bare, DMGL_PARAMS | DMGL_RET_DROP, whole) ||
        !g_str_has_prefix(whole->str, name->str) || whole->str[name->len] != '(')
        return NULL;
    erase_abi_tags(g_string_erase(whole, 0, (gssize)name->len));
    return finish(g_steal_pointer(&whole));
}

bool symbol_is_rust(const char *symbol)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return demangle_with(rust_demangle_callback, symbol, DMGL_NO_OPTS, text);
}

bool symbol_is_fragment(const char *symbol)
{
    static const char *const marks[] = {".cold",       ".part.",      ".isra.",
                                        ".constprop.", ".localalias", ".specialized."};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (strstr(symbol, marks[i]) != NULL)
            return true;
    return false;
}
