/* One value of a report, and how each format spells it. */
#pragma once

#include <jansson.h>

#include "drilltop/base/units.h"

typedef enum {
    CELL_NONE,
    CELL_TEXT,
    CELL_INTEGER,
    CELL_REAL,
    CELL_FLAG,
    CELL_LIST,
} CellKind;

typedef struct {
    CellKind kind;
    union {
        const char *text; /* raw bytes, borrowed for the call */
        uint64_t integer;
        double real;
        bool flag;
        json_t *list; /* of numbers or texts, borrowed for the call */
    };
    ShortText shown; /* stands for the value in text, unless empty */
} Cell;

#define NO_CELL ((Cell){.kind = CELL_NONE})

/* NULL gives no value. */
Cell cell_text(const char *raw);
/* A number that names something, such as a pid. */
Cell cell_id(uint64_t id);
/* A pid or a tid. A negative one is unknown, and gives no value. */
Cell cell_pid(int32_t pid);
Cell cell_count(uint64_t count);
/* NaN gives no value. */
Cell cell_real(double value, ShortText shown);
/* The same, shown in its unit. */
Cell cell_measure(double value, Unit unit, bool ascii);
/* A whole number of that unit; a plain count is shown in full. */
Cell cell_amount(uint64_t amount, Unit unit, bool ascii);
Cell cell_bytes(uint64_t size_bytes);
Cell cell_seconds(double seconds);
/* In seconds. */
Cell cell_duration(uint64_t duration_ns);
Cell cell_flag(bool flag);
/* A JSON array, which the other formats show with spaces between its items. */
Cell cell_list(json_t *list);
/* A weight, which text shows as a percentage of the whole. */
Cell cell_share(uint64_t part, uint64_t whole);
/* A number, shown in hex. One too large for a JSON integer, as in the kernel, is a hex string. */
Cell cell_address(uint64_t address, ShortText *storage);
/* A bar of `width` columns at most. */
ShortText bar_label(uint64_t part, uint64_t whole, int width, bool ascii);

json_t *cell_to_json(const Cell *cell);
/* Safe text for the caller to free. The first is exact, for CSV; the second is for people. */
char *cell_to_plain(const Cell *cell, bool ascii);
char *cell_to_text(const Cell *cell, bool ascii);
