/* How changes read, the same in reports and on the screen. */
#include "drilltop/query/diff.h"

#include <math.h>

bool diff_is_per_second(const Profile *profile)
{
    return profile->total != TOTAL_HELD_AT_PEAK;
}

ShortText diff_format_rate(const Profile *profile, double rate, bool with_sign, bool ascii)
{
    ShortText label;
    g_snprintf(label.text, sizeof label.text, "%s%s%s", with_sign && rate > 0 ? "+" : "",
               unit_format(profile->unit, rate, ascii).text,
               diff_is_per_second(profile) ? "/s" : "");
    return label;
}

ShortText diff_format_ratio(double before, double after)
{
    if (before == 0 || after == 0)
        return before == after ? (ShortText){"0%"}
               : before == 0   ? (ShortText){"new"}
                               : (ShortText){"gone"};
    ShortText label;
    if (after / before >= 3)
        g_snprintf(label.text, sizeof label.text, "x%s",
                   unit_format(UNIT_COUNT, round(after / before), true).text);
    else
        g_snprintf(label.text, sizeof label.text, "%+.0f%%", 100 * (after - before) / fabs(before));
    return label;
}

const char *diff_verdict_name(Verdict verdict)
{
    return verdict == VERDICT_REAL ? "real" : verdict == VERDICT_NOISE ? "noise" : "too few";
}
