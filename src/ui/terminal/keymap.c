#include "keymap.h"

#include "drilltop/ui/ui.h"
#include "input.h"
#include "keyboard_layouts.h"

static const Binding bindings[] = {
    {REQUEST_LEFT, {INPUT_LEFT, 'h'}, "move the cursor back; close a branch", "Moving"},
    {REQUEST_RIGHT, {INPUT_RIGHT, 'l'}, "move the cursor on; open a branch", NULL},
    {REQUEST_UP, {INPUT_UP, 'k'}, "choose the chart or row above", NULL},
    {REQUEST_DOWN, {INPUT_DOWN, 'j'}, "choose the chart or row below", NULL},
    {REQUEST_PAGE_UP, {INPUT_PAGE_UP}, "move back a page", NULL},
    {REQUEST_PAGE_DOWN, {INPUT_PAGE_DOWN}, "move on a page", NULL},
    {REQUEST_HOME, {INPUT_HOME}, "go to the start", NULL},
    {REQUEST_END, {INPUT_END}, "go to the end; return to live", NULL},
    {REQUEST_ENTER, {INPUT_ENTER}, "drill down", NULL},
    {REQUEST_BACK, {INPUT_ESCAPE, INPUT_BACKSPACE}, "go back; drop a selection or a search", NULL},
    {REQUEST_SEARCH, {'/'}, "search", NULL},

    {REQUEST_SELECT, {' '}, "start and end a selection (or drag the mouse)", "Charts"},
    {REQUEST_SELECT_ALL, {'a'}, "select all history", NULL},
    {REQUEST_NEXT_SPIKE, {'n'}, "select the next spike", NULL},
    {REQUEST_PREVIOUS_SPIKE, {'N'}, "select the previous spike", NULL},
    {REQUEST_BASELINE, {'B'}, "make the selection the baseline, or drop it", NULL},
    {REQUEST_ZOOM_IN, {'+', '='}, "zoom in (or turn the wheel)", NULL},
    {REQUEST_ZOOM_OUT, {'-', '_'}, "zoom out", NULL},
    {REQUEST_ZOOM_FIT, {'z'}, "zoom to the selection, or to all history", NULL},
    {REQUEST_CHARTS, {'c'}, "choose charts", NULL},
    {REQUEST_PANE, {'u'}, "show functions, processes or cgroups under the charts", NULL},
    {REQUEST_REMOVE, {INPUT_DELETE, 'X'}, "remove the chart", NULL},
    {REQUEST_PLAY, {'p'}, "play or pause", NULL},
    {REQUEST_SLOWER, {'[', '<'}, "play a replay slower", NULL},
    {REQUEST_FASTER, {']', '>'}, "play a replay faster", NULL},

    {REQUEST_NEXT_TAB, {INPUT_TAB}, "next view of the window", "A window of time"},
    {REQUEST_PREVIOUS_TAB, {INPUT_BACK_TAB}, "previous view of the window", NULL},
    {REQUEST_GROUP,
     {'g'},
     "group by function, module, process, thread, CPU, cgroup, line or label",
     NULL},
    {REQUEST_SORT, {'s'}, "sort by self, total or name", NULL},
    {REQUEST_BESIDE, {'E'}, "show or hide the other profiles and ratios in the table", NULL},
    {REQUEST_CRITICAL_PATH, {'x'}, "show the critical path", NULL},
    {REQUEST_CALLERS, {'b'}, "show the function's callers and callees", NULL},
    {REQUEST_FLAME, {'f'}, "show the flame graph", NULL},
    {REQUEST_DIFF, {'d'}, "diff against the baseline or the stretch before", NULL},
    {REQUEST_PROCESSES, {'P'}, "show the table of processes and cgroups", NULL},
    {REQUEST_CPUS, {'C'}, "show the load of every CPU", NULL},
    {REQUEST_TIMELINE, {'t'}, "chart the row's samples on the timeline", NULL},

    {REQUEST_SOURCE, {'v'}, "view the function's source and instructions", "Code"},
    {REQUEST_NEXT_MODE, {'i'}, "show lines, mixed, assembly, graph or addresses", NULL},
    {REQUEST_PREVIOUS_MODE, {'I'}, "the same, backwards", NULL},
    {REQUEST_HOTTEST, {'.'}, "go to the hottest row, then the next; or the next match", NULL},
    {REQUEST_LOOPS, {'L'}, "list the hottest loops and recursions", NULL},

    {REQUEST_MEMORY, {'M'}, "show the memory that was touched; i changes the view", "Data"},
    {REQUEST_DATA, {'D'}, "show the data that the row's code touched", NULL},

    {REQUEST_PROFILE, {'e'}, "choose the profile", "Anywhere"},
    {REQUEST_WRITE, {'w'}, "write the selection, or all history, to a file", NULL},
    {REQUEST_OUTPUT, {'o'}, "read the command's output", NULL},
    {REQUEST_NOTICES, {'m'}, "read all messages", NULL},
    {REQUEST_REDRAW, {INPUT_CONTROL('L')}, "repaint the screen", NULL},
    {REQUEST_HELP, {'?', INPUT_F1}, "help", NULL},
    {REQUEST_QUIT, {'q'}, "quit", NULL},
};

static const struct {
    int key;
    const char *name;
    const char *symbol;
} key_names[] = {
    {INPUT_LEFT, "Left", "←"},
    {INPUT_RIGHT, "Right", "→"},
    {INPUT_UP, "Up", "↑"},
    {INPUT_DOWN, "Down", "↓"},
    {INPUT_PAGE_UP, "PgUp", NULL},
    {INPUT_PAGE_DOWN, "PgDn", NULL},
    {INPUT_HOME, "Home", NULL},
    {INPUT_END, "End", NULL},
    {INPUT_ENTER, "Enter", NULL},
    {INPUT_ESCAPE, "Esc", NULL},
    {INPUT_BACKSPACE, "Backspace", NULL},
    {INPUT_TAB, "Tab", NULL},
    {INPUT_BACK_TAB, "Shift-Tab", NULL},
    {INPUT_DELETE, "Del", NULL},
    {INPUT_F1, "F1", NULL},
    {INPUT_CONTROL('L'), "Ctrl-L", NULL},
    {' ', "Space", NULL},
};

Request keymap_request(int key)
{
    key = keyboard_latin_key(key);
    for (size_t i = 0; i < G_N_ELEMENTS(bindings) && key != INPUT_NONE; i++)
        for (size_t j = 0; j < BINDING_MAX_KEYS; j++)
            if (bindings[i].keys[j] == key)
                return bindings[i].request;
    return REQUEST_NONE;
}

const Binding *keymap_binding(size_t index)
{
    return index < G_N_ELEMENTS(bindings) ? &bindings[index] : NULL;
}

static void append_key(ShortText *caption, int key, bool brief)
{
    const char typed[] = {(char)key, '\0'};
    const char *name = typed;
    for (size_t i = 0; i < G_N_ELEMENTS(key_names); i++)
        if (key_names[i].key == key)
            name = brief && key_names[i].symbol != NULL ? key_names[i].symbol : key_names[i].name;
    g_strlcat(caption->text, name, sizeof caption->text);
}

ShortText keymap_describe(const Binding *binding)
{
    ShortText caption = {""};
    for (size_t i = 0; i < BINDING_MAX_KEYS && binding->keys[i] != INPUT_NONE; i++) {
        g_strlcat(caption.text, i > 0 ? ", " : "", sizeof caption.text);
        append_key(&caption, binding->keys[i], false);
    }
    return caption;
}

ShortText keymap_hint_keys(const Hint *hint)
{
    ShortText caption = {""};
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
        if (bindings[i].request == hint->request || bindings[i].request == hint->opposite)
            append_key(&caption, bindings[i].keys[0], true);
    return caption;
}

char *ui_describe_keys(void)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
        g_string_append_printf(text, "%s\t%s\n", keymap_describe(&bindings[i]).text,
                               bindings[i].help);
    return g_string_free(text, FALSE);
}
