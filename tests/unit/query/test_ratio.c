#include "check.h"
#include "drilltop/query/ratio.h"

/* "CPI = cycles / instructions" for the first of the events, or "". */
static void expect(const char *events, const char *wanted)
{
    g_auto(GStrv) names = g_strsplit(events, " ", -1);
    const size_t count = g_strv_length(names);
    g_autofree RatioTerm *terms = g_new(RatioTerm, count);
    for (size_t i = 0; i < count; i++)
        terms[i] = (RatioTerm){names[i], strstr(names[i], "clock")    ? UNIT_NANOSECONDS
                                         : strstr(names[i], "cycles") ? UNIT_CYCLES
                                                                      : UNIT_COUNT};
    Ratio ratio;
    g_autofree char *found = ratio_find(terms, count, 0, &ratio)
                                 ? g_strdup_printf("%s = %g %s / %s", ratio.name, ratio.factor,
                                                   names[ratio.above], names[ratio.below])
                                 : g_strdup("");
    assert_string_equal(found, wanted);
}

static void events_find_their_ratios(G_GNUC_UNUSED void **state)
{
    expect("instructions task-clock cycles", "CPI = 1 cycles / instructions");
    expect("cycles instructions", "");
    expect("cycles task-clock", "GHz = 1 cycles / task-clock");
    expect("branch-misses instructions branches", "missed = 100 branch-misses / branches");
    expect("branch-misses cycles instructions", "MPKI = 1000 branch-misses / instructions");
    expect("LLC-load-misses dTLB-loads LLC-loads", "missed = 100 LLC-load-misses / LLC-loads");
    expect("page-faults cpu-clock", "/CPU-s = 1e+09 page-faults / cpu-clock");
    expect("cache-misses cycles", "/Mcycle = 1e+06 cache-misses / cycles");
    expect("task-clock cpu-clock", "");
}

static void both_sides_cover_the_same_modes(G_GNUC_UNUSED void **state)
{
    expect("instructions:u cycles", "");
    expect("instructions:u cycles:k cycles:upp", "CPI = 1 cycles:upp / instructions:u");
    expect("Instructions/period=9/ cycles:P", "CPI = 1 cycles:P / Instructions/period=9/");
    expect("instructions/period=9/k cycles", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_find_their_ratios),
        cmocka_unit_test(both_sides_cover_the_same_modes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
