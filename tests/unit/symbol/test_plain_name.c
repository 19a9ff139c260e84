#include "check.h"

#include <string.h>

#include "symbol/tables/plain_name.h"

static void expect_all(char *(*convert)(const char *), const char *const (*pairs)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = convert(pairs[i][0]);
        assert_string_equal(name, pairs[i][1]);
    }
}

static void c_names_lose_versions_and_clone_suffixes(G_GNUC_UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {"main", "main"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"memcpy@GLIBC_2.2.5@plt", "memcpy@plt"},
        {"grow.cold", "grow"},
        {"grow.part.0.isra.0.cold", "grow"},
        {"grow.constprop.12", "grow"},
        {"grow.lto_priv.0", "grow"},
        {"grow.llvm.8127346", "grow"},
        {"nested.1", "nested"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {"main._omp_fn.1.cold", "main._omp_fn.1"},
        {"table.partition", "table.partition"},
        {".plt", ".plt"},
        {"_Zebra", "_Zebra"},
        {"größe", "größe"},
    };
    expect_all(plain_name, pairs, G_N_ELEMENTS(pairs));
}

static void cxx_names_lose_parameters_and_tags(G_GNUC_UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {"_ZN5shape6Circle4areaEv", "shape::Circle::area"},
        {"_ZNK5shape6Circle4areaEi.cold", "shape::Circle::area"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_Z4nameB5cxx11v", "name"},
        {"_ZN12_GLOBAL__N_14spinEm.isra.0", "(anonymous namespace)::spin"},
        {"_ZN3BoxD2Ev", "Box::~Box"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZdlPv@@GLIBCXX_3.4", "operator delete"},
    };
    expect_all(plain_name, pairs, G_N_ELEMENTS(pairs));
}

static void rust_names_lose_hashes_in_both_manglings(G_GNUC_UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {"_ZN4core3fmt5write17h7f3a9c2b51d04e68E", "core::fmt::write"},
        {"_ZN4core3fmt5write17h7f3a9c2b51d04e68E.llvm.1234567", "core::fmt::write"},
        {"_ZN44_$LT$app..part..Job$u20$as$u20$app..Work$GT$3run17h7f3a9c2b51d04e68E",
         "<app::part::Job as app::Work>::run"},
        {"_RNvNtCs1234_7mycrate4part4work", "mycrate::part::work"},
        {"_RNvNtCs1234_7mycrate4part4work.llvm.99", "mycrate::part::work"},
    };
    expect_all(plain_name, pairs, G_N_ELEMENTS(pairs));
}

static void go_names_keep_their_dots(G_GNUC_UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {"main.cold", "main.cold"},
        {"main.main.func1.1", "main.main.func1.1"},
        {"runtime.memmove.abi0", "runtime.memmove"},
        {"_ZN3Box4openEv", "Box::open"},
    };
    expect_all(plain_name_go, pairs, G_N_ELEMENTS(pairs));
}

static void a_long_parameter_list_does_not_stop_demangling(G_GNUC_UNUSED void **state)
{
    g_autofree char *parameters = g_strnfill(3000, 'i');
    g_autofree char *symbol = g_strconcat("_ZN4wide4callE", parameters, NULL);
    g_autofree char *name = plain_name(symbol);
    assert_string_equal(name, "wide::call");
}

/* Each template argument is a pair of the one before, so the whole name would take gigabytes. */
static void a_name_that_expands_without_end_is_cut(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) symbol = g_string_new("_Z1fI1PIiiE");
    for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVW"; *id != '\0'; id++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *id, *id);
    g_string_append(symbol, "Evv");
    g_autofree char *name = plain_name(symbol->str);
    assert_true(g_str_has_prefix(name, "f<P<int, int>, P<P<int, int>, P<int, int> >"));
    assert_int_equal(strlen(name), PLAIN_NAME_MAX_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_names_lose_versions_and_clone_suffixes),
        cmocka_unit_test(cxx_names_lose_parameters_and_tags),
        cmocka_unit_test(rust_names_lose_hashes_in_both_manglings),
        cmocka_unit_test(go_names_keep_their_dots),
        cmocka_unit_test(a_long_parameter_list_does_not_stop_demangling),
        cmocka_unit_test(a_name_that_expands_without_end_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
