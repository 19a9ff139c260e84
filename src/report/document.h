/*
 * Facts and tables, described once and printed as text, JSON or CSV. Rows are printed as they come;
 * only text holds back its first ones, to size the columns.
 */
#pragma once

#include "cell.h"
#include "drilltop/report/report.h"
#include "json_stream.h"

/* With neither a key nor a title, a column is left out. */
typedef struct {
    const char *key;   /* in JSON and CSV */
    const char *title; /* in text */
    bool left;         /* left-aligned in text */
} Column;

/* For a column's key or title. */
static inline const char *only_if(bool wanted, const char *name)
{
    return wanted ? name : NULL;
}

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
/* A line of prose, which only the text format prints. NULL prints nothing. */
void document_line(Document *document, const char *raw);
void document_printf(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For what only JSON has; NULL in the other formats. */
JsonStream *document_json(Document *document);

/* The columns are borrowed until the table ends. Each row has a cell for each of them. */
void table_begin(Document *document, const char *key, const Column *columns, size_t count);
void table_row(Document *document, const Cell *cells);
void table_end(Document *document);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_end)
