#include "drilltop/report/checks.h"

#include "document.h"

#define LINE_WIDTH 80
#define NAME_WIDTH 15
#define STATUS_WIDTH 9
#define INDENT (NAME_WIDTH + STATUS_WIDTH)

static const char *const statuses[] = {
    [CHECK_OK] = "ok",
    [CHECK_LIMITED] = "limited",
    [CHECK_MISSING] = "missing",
    [CHECK_UNTRIED] = "untried",
};

/* The command has a line of its own, unbroken, to be copied from. */
static void put_text(Document *document, const Check *check)
{
    const bool ends_in_fix = check->fix != NULL && g_str_has_suffix(check->detail, check->fix);
    g_autofree char *detail =
        ends_in_fix ? g_strndup(check->detail, strlen(check->detail) - strlen(check->fix) - 1)
                    : g_strconcat(check->detail, check->fix != NULL ? ":" : "", NULL);
    g_auto(GStrv) words = g_strsplit(detail, " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%-*s%-*s", NAME_WIDTH + 1, check->name, STATUS_WIDTH - 2,
                    statuses[check->status]);
    for (char **word = words; *word != NULL; word++) {
        if (line->len >= INDENT && line->len + 1 + strlen(*word) >= LINE_WIDTH) {
            document_line(document, line->str);
            g_string_printf(line, "%*s", INDENT - 1, "");
        }
        g_string_append_printf(line, " %s", *word);
    }
    document_line(document, line->str);
    if (check->fix != NULL)
        document_printf(document, "%*s%s", INDENT + 2, "", check->fix);
}

void report_checks(const Output *output, const char *machine, const GArray *checks)
{
    static const Column columns[] = {
        {.key = "name"}, {.key = "ok"}, {.key = "status"}, {.key = "detail"}, {.key = "fix"}};
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    document_fact(document, "machine", NULL, cell_text(machine));
    document_line(document, machine);
    document_line(document, "");
    table_begin(document, "checks", columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        if (output->format == FORMAT_TEXT)
            put_text(document, check);
        else
            table_row(document,
                      (Cell[]){cell_text(check->name), cell_flag(check->status == CHECK_OK),
                               cell_text(statuses[check->status]), cell_text(check->detail),
                               cell_text(check->fix)});
    }
    table_end(document);
}
