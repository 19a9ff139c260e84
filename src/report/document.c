#include "document.h"

#include <inttypes.h>
#include <string.h>

#include "drilltop/base/text.h"

#define MEASURED_ROWS 1000
#define FACT_TITLE_WIDTH 10

struct Document {
    Output output;
    DocumentKind kind;
    JsonStream json;
    bool has_text;

    const char *table_key;
    const Column *columns;
    size_t column_count;
    uint64_t row_count;
    size_t *widths;
    GPtrArray *held_rows; /* of text: a string, or NULL, for each column */
};

static void put_csv(FILE *file, Cell cell)
{
    g_autofree char *text = cell_to_plain(&cell, false);
    /* A spreadsheet would run such a name as a formula, even inside quotes. */
    const bool formula = cell.kind == CELL_TEXT && strspn(text + strspn(text, " "), "=+-@") > 0;
    /* Some locales' spreadsheets split at semicolons, which would start a new cell too. */
    if (!formula && strpbrk(text, ",;\"") == NULL) {
        fputs(text, file);
        return;
    }
    fputs(formula ? "\"'" : "\"", file);
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '"')
            fputc('"', file);
        fputc(*at, file);
    }
    fputc('"', file);
}

static void put_csv_pair(FILE *file, const char *key, Cell value)
{
    put_csv(file, cell_text(key));
    fputc(',', file);
    put_csv(file, value);
    fputc('\n', file);
}

Document *document_begin(const Output *output, DocumentKind kind)
{
    Document *document = g_new(Document, 1);
    *document = (Document){.output = *output, .kind = kind, .json.file = output->file};
    if (output->format == FORMAT_JSON)
        json_stream_open(&document->json, NULL, '{');
    else if (output->format == FORMAT_CSV && kind == DOCUMENT_FACTS)
        fputs("key,value\n", output->file);
    return document;
}

void document_end(Document *document)
{
    if (document->output.format == FORMAT_JSON)
        json_stream_close(&document->json, '}');
    g_free(document);
}

void document_fact(Document *document, const char *key, const char *title, Cell value)
{
    const Output *output = &document->output;
    if (output->format == FORMAT_JSON) {
        json_stream_put(&document->json, key, cell_to_json(&value));
    } else if (output->format == FORMAT_CSV && document->kind == DOCUMENT_FACTS) {
        put_csv_pair(output->file, key, value);
    } else if (output->format == FORMAT_TEXT && title != NULL) {
        g_autofree char *text = cell_to_text(&value, output->ascii);
        fprintf(output->file, "%-*s %s\n", FACT_TITLE_WIDTH, title, text);
        document->has_text = true;
    }
}

void document_line(Document *document, const char *raw)
{
    if (document->output.format != FORMAT_TEXT || raw == NULL)
        return;
    g_autofree char *safe = text_safe(raw, document->output.ascii);
    fprintf(document->output.file, "%s\n", safe);
    document->has_text = true;
}

void document_printf(Document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    document_line(document, raw);
}

JsonStream *document_json(Document *document)
{
    return document->output.format == FORMAT_JSON ? &document->json : NULL;
}

static void print_held_rows(Document *document)
{
    FILE *file = document->output.file;
    for (guint row = 0; row < document->held_rows->len; row++) {
        char **texts = document->held_rows->pdata[row];
        /* Padding is printed only when text follows it, so that no line ends in spaces. */
        size_t owed = 0;
        for (size_t i = 0; i < document->column_count; i++) {
            if (texts[i] == NULL)
                continue;
            const size_t padding = document->widths[i] - text_width(texts[i]);
            const bool left = document->columns[i].left;
            owed += left ? 0 : padding;
            if (texts[i][0] != '\0') {
                fprintf(file, "%*s%s", (int)owed, "", texts[i]);
                owed = 0;
            }
            owed += 2 + (left ? padding : 0);
            g_free(texts[i]);
        }
        fputc('\n', file);
    }
    g_ptr_array_set_size(document->held_rows, 0);
}

/* With no cells, the titles. */
static void hold_text_row(Document *document, const Cell *cells)
{
    char **texts = g_new0(char *, document->column_count);
    for (size_t i = 0; i < document->column_count; i++) {
        if (document->columns[i].title == NULL)
            continue;
        const Cell cell = cells != NULL ? cells[i] : cell_text(document->columns[i].title);
        texts[i] = cell_to_text(&cell, document->output.ascii);
        const size_t width = text_width(texts[i]);
        document->widths[i] = MAX(document->widths[i], width);
    }
    g_ptr_array_add(document->held_rows, texts);
    if (document->held_rows->len == MEASURED_ROWS)
        print_held_rows(document);
}

/* With no cells, the keys. */
static void put_csv_row(const Document *document, const Cell *cells)
{
    const char *separator = "";
    for (size_t i = 0; i < document->column_count; i++) {
        if (document->columns[i].key == NULL)
            continue;
        fputs(separator, document->output.file);
        put_csv(document->output.file,
                cells != NULL ? cells[i] : cell_text(document->columns[i].key));
        separator = ",";
    }
    fputc('\n', document->output.file);
}

static void put_csv_pairs(const Document *document, const Cell *cells)
{
    for (size_t i = 0; i < document->column_count; i++) {
        if (document->columns[i].key == NULL)
            continue;
        g_autofree char *key = g_strdup_printf("%s.%" PRIu64 ".%s", document->table_key,
                                               document->row_count, document->columns[i].key);
        put_csv_pair(document->output.file, key, cells[i]);
    }
}

static void put_json_row(Document *document, const Cell *cells)
{
    json_t *row = json_object();
    for (size_t i = 0; i < document->column_count; i++)
        if (document->columns[i].key != NULL)
            json_object_set_new(row, document->columns[i].key, cell_to_json(&cells[i]));
    json_stream_put(&document->json, NULL, row);
}

void table_begin(Document *document, const char *key, const Column *columns, size_t count)
{
    document->table_key = key;
    document->columns = columns;
    document->column_count = count;
    document->row_count = 0;
    if (document->output.format == FORMAT_JSON) {
        json_stream_open(&document->json, key, '[');
    } else if (document->output.format == FORMAT_TEXT) {
        document->widths = g_new0(size_t, count);
        document->held_rows = g_ptr_array_new_with_free_func(g_free);
    } else if (document->kind == DOCUMENT_TABLE) {
        put_csv_row(document, NULL);
    }
}

void table_row(Document *document, const Cell *cells)
{
    if (document->output.format == FORMAT_JSON) {
        put_json_row(document, cells);
    } else if (document->output.format == FORMAT_TEXT) {
        if (document->row_count == 0) {
            if (document->has_text)
                fputc('\n', document->output.file);
            document->has_text = true;
            hold_text_row(document, NULL);
        }
        hold_text_row(document, cells);
    } else if (document->kind == DOCUMENT_TABLE) {
        put_csv_row(document, cells);
    } else {
        put_csv_pairs(document, cells);
    }
    document->row_count++;
}

void table_end(Document *document)
{
    if (document->output.format == FORMAT_JSON) {
        json_stream_close(&document->json, ']');
    } else if (document->output.format == FORMAT_TEXT) {
        print_held_rows(document);
        g_ptr_array_unref(document->held_rows);
        g_free(document->widths);
    }
}
