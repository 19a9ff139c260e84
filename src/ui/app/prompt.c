#include "prompt.h"

#include "../terminal/keyboard_layouts.h"
#include "drilltop/base/text.h"

#define PROMPT_MAX_BYTES 4096

void prompt_ask(Prompt *prompt, const PromptClass *class, const char *question,
                const char *suggestion)
{
    *prompt = (Prompt){class, question, g_string_assign(prompt->text, suggestion), true};
}

static void finish(Prompt *prompt, App *app, bool accepted)
{
    const PromptClass *class = g_steal_pointer(&prompt->class);
    g_autofree char *text = g_strdup(prompt->text->str);
    if (accepted && class->accepted != NULL)
        class->accepted(app, text);
    if (!accepted && class->cancelled != NULL)
        class->cancelled(app);
}

static void edit(Prompt *prompt, int key)
{
    GString *text = prompt->text;
    const bool typed =
        key >= INPUT_CHARACTER || (key >= ' ' && key < INPUT_UP && key != INPUT_BACKSPACE);
    if (key == INPUT_CONTROL('U') || key == INPUT_CONTROL('W') || (typed && prompt->suggested))
        g_string_truncate(text, 0);
    if (key == INPUT_BACKSPACE) {
        const char *last = g_utf8_find_prev_char(text->str, text->str + text->len);
        g_string_truncate(text, last != NULL ? (size_t)(last - text->str) : 0);
    }
    if (typed && text->len < PROMPT_MAX_BYTES && key >= INPUT_CHARACTER)
        g_string_append_unichar(text, (gunichar)(key - INPUT_CHARACTER));
    else if (typed && text->len < PROMPT_MAX_BYTES)
        g_string_append_c(text, (char)key);
    prompt->suggested = false;
}

void prompt_key(Prompt *prompt, App *app, int key)
{
    if (key == INPUT_MOUSE)
        return;
    if (prompt->class->yes_or_no) {
        const int latin = keyboard_latin_key(key);
        finish(prompt, app, latin == 'y' || latin == 'Y');
    } else if (key == INPUT_ENTER || key == INPUT_ESCAPE) {
        finish(prompt, app, key == INPUT_ENTER);
    } else {
        edit(prompt, key);
        if (prompt->class->changed != NULL)
            prompt->class->changed(app, prompt->text->str);
    }
}

void prompt_draw(const Prompt *prompt, Canvas *canvas, Rect line)
{
    canvas_printf(canvas, &line, ROLE_ACCENT, " %s ", prompt->question);
    g_autofree char *safe = text_safe(prompt->text->str, canvas->ascii);
    const char *tail = text_tail(safe, (size_t)MAX(line.width - 1, 0));
    const int left = line.x;
    canvas_symbols(canvas, &line, ROLE_TEXT, tail);
    if (prompt->class->yes_or_no)
        return;
    if (prompt->suggested)
        canvas_backdrop(canvas, (Rect){left, line.y, line.x - left, line.height}, ROLE_SELECTION);
    canvas_backdrop(canvas, rect_take_left(&line, 1), ROLE_CURSOR);
    static const char keys[] = "  Enter accepts, Esc cancels ";
    if (line.width >= (int)strlen(keys))
        canvas_text_right(canvas, &line, ROLE_FAINT, keys);
}
