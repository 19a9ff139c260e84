#include "cell.h"

#include <inttypes.h>
#include <math.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/text.h"
#include "json_stream.h"

Cell cell_text(const char *raw)
{
    return raw != NULL ? (Cell){.kind = CELL_TEXT, .text = raw} : NO_CELL;
}

Cell cell_id(uint64_t id)
{
    return (Cell){.kind = CELL_INTEGER, .integer = id};
}

Cell cell_pid(int32_t pid)
{
    return pid >= 0 ? cell_id((uint64_t)pid) : NO_CELL;
}

Cell cell_count(uint64_t count)
{
    return (Cell){.kind = CELL_INTEGER, .integer = count, .shown = unit_format_exact(count)};
}

Cell cell_real(double value, ShortText shown)
{
    return isfinite(value) ? (Cell){.kind = CELL_REAL, .real = value, .shown = shown} : NO_CELL;
}

Cell cell_measure(double value, Unit unit, bool ascii)
{
    return cell_real(value, unit_format(unit, value, ascii));
}

Cell cell_amount(uint64_t amount, Unit unit, bool ascii)
{
    Cell cell = cell_count(amount);
    if (unit != UNIT_COUNT)
        cell.shown = unit_format(unit, (double)amount, ascii);
    return cell;
}

Cell cell_bytes(uint64_t size_bytes)
{
    return cell_amount(size_bytes, UNIT_BYTES, true);
}

Cell cell_seconds(double seconds)
{
    ShortText shown;
    g_snprintf(shown.text, sizeof shown.text, "%.3f s", seconds);
    return cell_real(seconds, shown);
}

Cell cell_duration(uint64_t duration_ns)
{
    return cell_seconds((double)duration_ns / (double)NS_PER_S);
}

Cell cell_flag(bool flag)
{
    return (Cell){
        .kind = CELL_FLAG, .flag = flag, .shown = flag ? (ShortText){"yes"} : (ShortText){"no"}};
}

Cell cell_list(json_t *list)
{
    return (Cell){.kind = CELL_LIST, .list = list};
}

Cell cell_share(uint64_t part, uint64_t whole)
{
    Cell cell = cell_id(part);
    g_snprintf(cell.shown.text, sizeof cell.shown.text, "%.1f%%",
               whole > 0 ? 100.0 * (double)part / (double)whole : 0.0);
    return cell;
}

Cell cell_address(uint64_t address, ShortText *storage)
{
    g_snprintf(storage->text, sizeof storage->text, "0x%" PRIx64, address);
    Cell cell = address <= INT64_MAX ? cell_id(address) : cell_text(storage->text);
    cell.shown = *storage;
    return cell;
}

ShortText bar_label(uint64_t part, uint64_t whole, int width, bool ascii)
{
    ShortText bar = {""};
    const double filled = whole > 0 ? (double)part / (double)whole * width : 0;
    for (int i = 0; i < width && i < filled; i++)
        g_strlcat(bar.text, ascii ? "#" : "█", sizeof bar.text);
    return bar;
}

json_t *cell_to_json(const Cell *cell)
{
    switch (cell->kind) {
    case CELL_TEXT:
        return json_from_raw(cell->text);
    case CELL_INTEGER:
        return cell->integer <= INT64_MAX ? json_integer((json_int_t)cell->integer)
                                          : json_real((double)cell->integer);
    case CELL_REAL:
        return json_real(cell->real);
    case CELL_FLAG:
        return json_boolean(cell->flag);
    case CELL_LIST:
        return json_incref(cell->list);
    default:
        return json_null();
    }
}

static char *list_to_plain(const json_t *list, bool ascii)
{
    g_autoptr(GString) items = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        g_autofree char *number = json_is_string(item) ? NULL : json_dumps(item, JSON_ENCODE_ANY);
        g_string_append_printf(items, "%s%s", i > 0 ? " " : "",
                               number != NULL ? number : json_string_value(item));
    }
    return text_safe(items->str, ascii);
}

char *cell_to_plain(const Cell *cell, bool ascii)
{
    switch (cell->kind) {
    case CELL_TEXT:
        return text_safe(cell->text, ascii);
    case CELL_INTEGER:
        return g_strdup_printf("%" PRIu64, cell->integer);
    case CELL_REAL:
        return g_strdup_printf("%.15g", cell->real);
    case CELL_FLAG:
        return g_strdup(cell->flag ? "true" : "false");
    case CELL_LIST:
        return list_to_plain(cell->list, ascii);
    default:
        return g_strdup("");
    }
}

char *cell_to_text(const Cell *cell, bool ascii)
{
    if (cell->kind == CELL_NONE)
        return g_strdup("-");
    return cell->shown.text[0] != '\0' ? g_strdup(cell->shown.text) : cell_to_plain(cell, ascii);
}
