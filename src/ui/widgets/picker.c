#include "picker.h"

#include "captions.h"

static char *row_in(GArray *rows, guint index)
{
    return rows->data + (size_t)index * g_array_get_element_size(rows);
}

void picker_keep_matches(GArray *rows, const char *search, RowText text, const void *user)
{
    if (search[0] == '\0')
        return;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *words = text(row_in(rows, i), user);
        if (search_matches(words, search))
            memmove(row_in(rows, kept++), row_in(rows, i), g_array_get_element_size(rows));
    }
    g_array_set_size(rows, kept);
}

const void *picker_row(const Picker *picker, guint index)
{
    return picker->rows != NULL && index < picker->rows->len ? row_in(picker->rows, index) : NULL;
}

const void *picker_chosen(const Picker *picker)
{
    return picker_row(picker, picker->list.chosen);
}

static guint key_at(const Picker *picker, guint index)
{
    g_autofree char *words = picker->text(picker_row(picker, index), picker->user);
    return g_str_hash(words);
}

void picker_fill(Picker *picker, GArray *rows, const char *search, RowText text, const void *user)
{
    picker_clear(picker);
    picker->rows = g_array_copy(rows);
    picker->text = text;
    picker->user = user;
    picker_keep_matches(picker->rows, search, text, user);
    /* Rows with the same text keep their order, so the user's is likeliest where it was. */
    if (picker->chosen_key == 0 || picker_chosen(picker) == NULL ||
        key_at(picker, picker->list.chosen) != picker->chosen_key)
        picker->list.chosen = 0;
    for (guint i = 0; i < picker->rows->len && picker->chosen_key != 0 && picker->list.chosen == 0;
         i++)
        if (key_at(picker, i) == picker->chosen_key)
            picker->list.chosen = i;
    list_layout(&picker->list, picker->rows->len, picker->list.area);
}

void picker_clear(Picker *picker)
{
    g_clear_pointer(&picker->rows, g_array_unref);
}

void picker_rewind(Picker *picker)
{
    picker->chosen_key = 0;
}

static void note_choice(Picker *picker)
{
    const guint chosen = picker->list.chosen;
    picker->chosen_key = chosen > 0 && picker_chosen(picker) != NULL ? key_at(picker, chosen) : 0;
}

bool picker_request(Picker *picker, Request request)
{
    if (!list_request(&picker->list, request))
        return false;
    note_choice(picker);
    return true;
}

bool picker_mouse(Picker *picker, const Mouse *mouse)
{
    const bool again = list_mouse(&picker->list, mouse);
    note_choice(picker);
    return again;
}

void picker_draw_no_match(const Picker *picker, Canvas *canvas, Rect area, const char *search)
{
    rect_take_top(&area, 2);
    if (picker_row(picker, 0) == NULL && search[0] != '\0')
        canvas_printf(canvas, &area, ROLE_FAINT, "   Nothing matches '%s'.", search);
}
