#include "check.h"

#include "drilltop/query/query.h"
#include "symbol/tables/symbol_suffixes.h"

typedef struct {
    const char *file; /* starts another file; "" starts the global symbols */
    const char *symbol;
    const char *shown;
} Row;

static void expect_names(const Row *rows, uint32_t count)
{
    g_autoptr(SymbolTable) table = symbol_table_new();
    uint32_t file_id = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (rows[i].file != NULL)
            file_id = rows[i].file[0] != '\0' ? symbol_table_add_file(table, rows[i].file) : 0;
        symbol_table_add(table, &(Symbol){rows[i].symbol, 4096 + 16 * i, 16, .local = file_id != 0,
                                          .file_id = file_id});
    }
    symbol_table_finish(table);
    symbol_suffixes_add(table, SYMBOLS_ELF);
    Symbol symbol;
    for (uint32_t i = 0; i < count; i++) {
        assert_true(symbol_table_at(table, i, &symbol));
        g_autofree char *name = symbol_unique_name(table, &symbol);
        assert_string_equal(name, rows[i].shown);
        assert_int_equal(function_plain_length(name),
                         strlen(name) - strlen(symbol_suffix(table, &symbol)));
    }
}

static void fragments_stay_with_their_function(G_GNUC_UNUSED void **state)
{
    static const Row rows[] = {
        {"a.c", "grow", "grow (a.c)"},
        {NULL, "grow.cold", "grow (a.c)"},
        {NULL, "trim.isra.0", "trim (a.c)"},
        {NULL, "fill.constprop.0", "fill"},
        {NULL, "fill.constprop.1", "fill"},
        {"b.c", "grow.part.0", "grow"},
        {NULL, "trim.constprop.0", "trim (b.c)"},
        {"", "grow", "grow"},
    };
    expect_names(rows, G_N_ELEMENTS(rows));
}

static void link_time_optimisation_leaves_only_numbers(G_GNUC_UNUSED void **state)
{
    static const Row rows[] = {
        {"<artificial>", "grow.lto_priv.1", "grow #2"},
        {NULL, "grow.lto_priv.0", "grow #1"},
        {NULL, "grow.lto_priv.0.cold", "grow #1"},
    };
    expect_names(rows, G_N_ELEMENTS(rows));
}

static void cxx_functions_get_what_they_need(G_GNUC_UNUSED void **state)
{
    static const Row rows[] = {
        {"a.cc", "_ZN12_GLOBAL__N_13runEi", "(anonymous namespace)::run(int) (a.cc)"},
        {NULL, "_ZN12_GLOBAL__N_13runEd", "(anonymous namespace)::run(double)"},
        {NULL, "_ZN3Box4sizeEv.isra.0", "Box::size"},
        {NULL, "_ZL4stepv.isra.0", "step (a.cc)"},
        {"b.cc", "_ZN12_GLOBAL__N_13runEi", "(anonymous namespace)::run(int) (b.cc)"},
        {NULL, "_ZN3Box4sizeEv.isra.0", "Box::size"},
        {NULL, "_ZL4stepv.isra.0", "step (b.cc)"},
        {"", "_ZN3BoxC1Ev", "Box::Box"},
        {NULL, "_ZN3BoxC2Ev", "Box::Box"},
        {NULL, "_ZN3BoxclEi", "Box::operator()(int)"},
        {NULL, "_ZNK3BoxclEi", "Box::operator()(int) const"},
        {NULL, "_ZN3BagclEv", "Bag::operator()"},
        {NULL, "_Z3maxIiEvT_", "max<int>(int)"},
        {NULL, "_Z3maxIiEvT_S0_", "max<int>(int, int)"},
        {NULL, "_Z3maxIdEvT_", "max<double>"},
    };
    expect_names(rows, G_N_ELEMENTS(rows));
}

static void rust_closures_differ_and_generic_instances_do_not(G_GNUC_UNUSED void **state)
{
    static const Row rows[] = {
        {"app-cgu.0", "_ZN3app4sort17h7f3a9c2b51d04e68E", "app::sort"},
        {NULL, "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h7f3a9c2b51d04e68E",
         "app::main::{{closure}} #1"},
        {"app-cgu.1", "_ZN3app4sort17h1f3a9c2b51d04e67E", "app::sort"},
        {NULL, "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h1f3a9c2b51d04e67E",
         "app::main::{{closure}} #2"},
    };
    expect_names(rows, G_N_ELEMENTS(rows));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fragments_stay_with_their_function),
        cmocka_unit_test(link_time_optimisation_leaves_only_numbers),
        cmocka_unit_test(cxx_functions_get_what_they_need),
        cmocka_unit_test(rust_closures_differ_and_generic_instances_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
