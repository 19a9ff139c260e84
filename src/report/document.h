/*
 * Facts and tables, described once and printed as text, JSON or CSV. Rows are printed as they come;
 * only text holds back its first ones, to size the columns.
 */
#pragma once

#include "drilltop/report/report.h"
#include "json_stream.h"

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
        json_t *list; /* of numbers, borrowed for the call */
    };
    Label shown; /* stands for the value in text, unless empty */
} Cell;

#define NO_CELL ((Cell){.kind = CELL_NONE})

/* NULL gives no value. */
Cell cell_text(const char *raw);
/* A number that names something, such as a pid. */
Cell cell_id(uint64_t id);
Cell cell_count(uint64_t count);
/* NaN gives no value. */
Cell cell_real(double value, Label shown);
Cell cell_seconds(double seconds);
Cell cell_flag(bool flag);
/* A JSON array, which the other formats show with spaces between its numbers. */
Cell cell_list(json_t *list);
/* A weight, which text shows as a percentage of the whole. */
Cell cell_share(uint64_t part, uint64_t whole);

/* With neither a key nor a title, a column is left out. */
typedef struct {
    const char *key;   /* in JSON and CSV */
    const char *title; /* in text */
    bool left;         /* aligned as words are */
} Column;

typedef enum {
    /* A table and its context. CSV is the table alone; text leaves the facts to document_line(). */
    DOCUMENT_TABLE,
    /* Facts and small tables of equal rank. CSV has a `key,value` row for each fact and cell. */
    DOCUMENT_FACTS,
} DocumentKind;

typedef struct Document Document;

Document *document_begin(const Output *output, DocumentKind kind);
void document_end(Document *document);

void document_fact(Document *document, const char *key, const char *title, Cell value);
/* A line of prose, which only text has. */
void document_line(Document *document, const char *raw);
/* For what only JSON has; NULL in the other formats. */
JsonStream *document_json(Document *document);

/* The columns are borrowed until the table ends. Each row has a cell for each of them. */
void table_begin(Document *document, const char *key, const Column *columns, size_t count);
void table_row(Document *document, const Cell *cells);
void table_end(Document *document);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_end)
