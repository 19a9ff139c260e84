#include "keymap.h"

#include "drilltop/ui/ui.h"
#include "input.h"
#include "keyboard_layouts.h"

static const Binding bindings[] = {
    {REQUEST_LEFT, {INPUT_LEFT, 'h'}, "move the cursor back; close a branch", NULL, "Moving"},
    {REQUEST_RIGHT, {INPUT_RIGHT, 'l'}, "move the cursor on; open a branch"},
    {REQUEST_UP, {INPUT_UP, 'k'}, "choose the chart or row above"},
    {REQUEST_DOWN, {INPUT_DOWN, 'j'}, "choose the chart or row below"},
    {REQUEST_PAGE_UP, {INPUT_PAGE_UP}, "move back a page"},
    {REQUEST_PAGE_DOWN, {INPUT_PAGE_DOWN}, "move on a page"},
    {REQUEST_HOME, {INPUT_HOME}, "go to the start"},
    {REQUEST_END, {INPUT_END}, "go to the end; return to live"},
    {REQUEST_ENTER, {INPUT_ENTER}, "drill down", "drill down"},
    {REQUEST_BACK,
     {INPUT_ESCAPE, INPUT_BACKSPACE},
     "go back; drop a selection or a search",
     "back"},
    {REQUEST_SEARCH, {'/'}, "search", "search"},

    {REQUEST_SELECT, {' '}, "start and end a selection (or drag the mouse)", "select", "Charts"},
    {REQUEST_SELECT_ALL, {'a'}, "select all history"},
    {REQUEST_NEXT_SPIKE, {'n'}, "select the next spike", "spike"},
    {REQUEST_PREVIOUS_SPIKE, {'N'}, "select the previous spike"},
    {REQUEST_BASELINE, {'B'}, "make the selection the baseline, or drop it"},
    {REQUEST_ZOOM_IN, {'+', '='}, "zoom in (or turn the wheel)"},
    {REQUEST_ZOOM_OUT, {'-', '_'}, "zoom out"},
    {REQUEST_ZOOM_FIT, {'z'}, "zoom to the selection, or to all history"},
    {REQUEST_CHARTS, {'c'}, "choose charts", "charts"},
    {REQUEST_PANE, {'u'}, "show functions, processes or cgroups under the charts", "pane"},
    {REQUEST_REMOVE, {INPUT_DELETE, 'X'}, "remove the chart"},
    {REQUEST_PLAY, {'p'}, "play or pause", "play"},
    {REQUEST_SLOWER, {'[', '<'}, "play a replay slower"},
    {REQUEST_FASTER, {']', '>'}, "play a replay faster"},

    {REQUEST_NEXT_TAB, {INPUT_TAB}, "next view of the window", "view", "A window of time"},
    {REQUEST_PREVIOUS_TAB, {INPUT_BACK_TAB}, "previous view of the window"},
    {REQUEST_GROUP,
     {'g'},
     "group by function, module, process, thread, CPU, cgroup, line or label",
     "group"},
    {REQUEST_SORT, {'s'}, "sort by self, total or name", "sort"},
    {REQUEST_BESIDE, {'E'}, "show or hide the other profiles and ratios in the table", "events"},
    {REQUEST_CRITICAL_PATH, {'x'}, "show the critical path", "critical path"},
    {REQUEST_CALLERS, {'b'}, "show the function's callers and callees", "callers"},
    {REQUEST_FLAME, {'f'}, "show the flame graph", "flame"},
    {REQUEST_DIFF, {'d'}, "diff against the baseline or the stretch before", "diff"},
    {REQUEST_PROCESSES, {'P'}, "show the table of processes and cgroups", "processes"},
    {REQUEST_CPUS, {'C'}, "show the load of every CPU"},
    {REQUEST_TIMELINE, {'t'}, "chart the row's samples on the timeline", "timeline"},

    {REQUEST_SOURCE, {'v'}, "view the function's source and instructions", "source", "Code"},
    {REQUEST_NEXT_MODE, {'i'}, "show lines, mixed, assembly, graph or addresses", "show"},
    {REQUEST_PREVIOUS_MODE, {'I'}, "the same, backwards"},
    {REQUEST_HOTTEST, {'.'}, "go to the hottest row, then the next; or the next match", "hottest"},
    {REQUEST_LOOPS, {'L'}, "list the hottest loops and recursions", "loops"},

    {REQUEST_MEMORY, {'M'}, "show the memory that was touched; i changes the view", NULL, "Data"},
    {REQUEST_DATA, {'D'}, "show the data that the row's code touched", "data"},

    {REQUEST_PROFILE, {'e'}, "choose the profile", "profile", "Anywhere"},
    {REQUEST_WRITE, {'w'}, "write the selection, or all history, to a file", "write"},
    {REQUEST_OUTPUT, {'o'}, "read the command's output", "output"},
    {REQUEST_NOTICES, {'m'}, "read all messages", "messages"},
    {REQUEST_REDRAW, {INPUT_CONTROL('L')}, "repaint the screen"},
    {REQUEST_HELP, {'?', INPUT_F1}, "help", "help"},
    {REQUEST_QUIT, {'q'}, "quit", "quit"},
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

const char *keymap_hint_caption(const Hint *hint)
{
    for (size_t i = 0; hint->caption == NULL && i < G_N_ELEMENTS(bindings); i++)
        if (bindings[i].request == hint->request && bindings[i].caption != NULL)
            return bindings[i].caption;
    return hint->caption != NULL ? hint->caption : "";
}

char *ui_describe_keys(void)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
        g_string_append_printf(text, "%s\t%s\n", keymap_describe(&bindings[i]).text,
                               bindings[i].help);
    return g_string_free(text, FALSE);
}
