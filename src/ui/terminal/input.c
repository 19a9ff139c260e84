#include "input.h"

#include <curses.h>
#include <glib.h>

/* How long the rest of a sequence may take to arrive. */
#define ESCAPE_WAIT_MS 25
#define REPORT_WAIT_MS 200
#define SEQUENCE_MAX_BYTES 32

/*
 * Mouse reports are decoded here: ncurses takes only the encoding that terminfo names, which for
 * tmux and screen is the old one that ends at column 223.
 */
enum {
    KEY_SGR_REPORT = KEY_MAX + 1000,
    KEY_X10_REPORT,
};

enum {
    BUTTON_MASK = 3,
    BUTTON_RELEASED = 3,
    BUTTON_MOTION = 32,
    BUTTON_WHEEL = 64,
    X10_OFFSET = 32,
};

/* Emulators send these sequences whatever TERM says. */
static const struct {
    int code;
    int key;
    const char *sequences[4];
} keys[] = {
    {KEY_UP, INPUT_UP, {"\033[A", "\033OA"}},
    {KEY_DOWN, INPUT_DOWN, {"\033[B", "\033OB"}},
    {KEY_RIGHT, INPUT_RIGHT, {"\033[C", "\033OC"}},
    {KEY_LEFT, INPUT_LEFT, {"\033[D", "\033OD"}},
    {KEY_PPAGE, INPUT_PAGE_UP, {"\033[5~"}},
    {KEY_NPAGE, INPUT_PAGE_DOWN, {"\033[6~"}},
    {KEY_HOME, INPUT_HOME, {"\033[H", "\033OH", "\033[1~", "\033[7~"}},
    {KEY_END, INPUT_END, {"\033[F", "\033OF", "\033[4~", "\033[8~"}},
    {KEY_BTAB, INPUT_BACK_TAB, {"\033[Z"}},
    {KEY_DC, INPUT_DELETE, {"\033[3~"}},
    {KEY_F(1), INPUT_F1, {NULL}},
    {KEY_ENTER, INPUT_ENTER, {NULL}},
    {'\n', INPUT_ENTER, {NULL}},
    {KEY_BACKSPACE, INPUT_BACKSPACE, {NULL}},
    {'\b', INPUT_BACKSPACE, {NULL}},
    {KEY_SGR_REPORT, INPUT_MOUSE, {"\033[<"}},
    {KEY_X10_REPORT, INPUT_MOUSE, {"\033[M"}},
};

/* In application mode, a keypad sends ESC O and then one of these letters for each character. */
static const char KEYPAD_LETTERS[] = "pqrstuvwxyjklmnoXMI ";
static const char KEYPAD_CHARACTERS[] = "0123456789*+,-./=\r\t ";

/* What terminfo has for the sequence, if anything, is dropped first. */
static void redefine_key(const char *sequence, int code)
{
    define_key(sequence, 0);
    define_key(sequence, code);
}

void input_start(void)
{
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_WAIT_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(keys[i].sequences) && keys[i].sequences[j]; j++)
            redefine_key(keys[i].sequences[j], keys[i].code);
    for (size_t i = 0; KEYPAD_LETTERS[i] != '\0'; i++)
        redefine_key((const char[]){'\033', 'O', KEYPAD_LETTERS[i], '\0'}, KEYPAD_CHARACTERS[i]);
}

static int next_code(int wait_ms)
{
    timeout(wait_ms);
    return getch();
}

static InputEvent mouse_input(int button, int column, int row, bool released)
{
    InputEvent input = {INPUT_MOUSE, {MOUSE_PRESS, column - 1, row - 1}};
    const int which = button & BUTTON_MASK;
    if ((button & BUTTON_WHEEL) != 0 && which < 2)
        input.mouse.action = which == 0 ? MOUSE_WHEEL_UP : MOUSE_WHEEL_DOWN;
    else if ((button & BUTTON_WHEEL) != 0 || (which != 0 && which != BUTTON_RELEASED))
        input.key = INPUT_NONE;
    else if (released || which == BUTTON_RELEASED)
        input.mouse.action = MOUSE_RELEASE;
    else if ((button & BUTTON_MOTION) != 0)
        input.mouse.action = MOUSE_DRAG;
    return input;
}

/* Reads up to the letter that ends a control sequence, and returns that, or ERR. */
static int read_parameters(int numbers[3])
{
    size_t field = 0;
    for (int i = 0; i < SEQUENCE_MAX_BYTES; i++) {
        const int code = next_code(REPORT_WAIT_MS);
        if (code < ' ' || code >= '@')
            return code;
        if (code == ';')
            field++;
        else if (g_ascii_isdigit(code) && field < 3)
            numbers[field] = MIN(numbers[field] * 10 + code - '0', G_MAXINT16);
    }
    return ERR;
}

static InputEvent read_report(int code)
{
    int numbers[3] = {0};
    if (code == KEY_X10_REPORT) {
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
            numbers[i] = next_code(REPORT_WAIT_MS) - X10_OFFSET;
        return mouse_input(numbers[0], numbers[1], numbers[2], false);
    }
    const int last = read_parameters(numbers);
    if (last != 'M' && last != 'm')
        return (InputEvent){.key = INPUT_NONE};
    return mouse_input(numbers[0], numbers[1], numbers[2], last == 'm');
}

/* Swallows an unknown escape sequence, so that its letters do not act as keys. */
static int read_after_escape(void)
{
    const int code = next_code(0);
    if (code == '[') {
        read_parameters((int[3]){0});
        return INPUT_NONE;
    }
    if (code == 'O') {
        /* A keypad's key with Shift or Num Lock can have a number before its letter. */
        const int letter = read_parameters((int[3]){0});
        const char *found = letter > 0 && letter < 0x80 ? strchr(KEYPAD_LETTERS, letter) : NULL;
        return found != NULL ? KEYPAD_CHARACTERS[found - KEYPAD_LETTERS] : INPUT_NONE;
    }
    if (code != ERR)
        ungetch(code);
    return INPUT_ESCAPE;
}

/* Reads the rest of a UTF-8 character, whatever the locale: sudo and ssh often lose that. */
static int read_character(int first_byte)
{
    char bytes[4] = {(char)first_byte};
    for (size_t count = 1;; count++) {
        const gunichar character = g_utf8_get_char_validated(bytes, (gssize)count);
        if (g_unichar_validate(character))
            return INPUT_CHARACTER + (int)character;
        const bool partial = character == (gunichar)-2 && count < sizeof bytes;
        const int code = partial ? next_code(REPORT_WAIT_MS) : ERR;
        if (code < 0x80 || code > 0xbf) {
            if (code != ERR)
                ungetch(code);
            return count == 1 ? first_byte : INPUT_NONE;
        }
        bytes[count] = (char)code;
    }
}

/* A Greek keyboard types a semicolon on the Q key. It counts as that key after a Greek letter. */
static int mark_greek_semicolon(int key)
{
    static bool greek;
    if (key >= INPUT_CHARACTER)
        greek = g_unichar_get_script((gunichar)(key - INPUT_CHARACTER)) == G_UNICODE_SCRIPT_GREEK;
    else if (key < 0x80 && g_ascii_isalpha(key))
        greek = false;
    return greek && key == ';' ? INPUT_CHARACTER + key : key;
}

bool input_read(InputEvent *input)
{
    const int code = next_code(0);
    if (code == ERR)
        return false;
    *input = (InputEvent){.key = code < INPUT_UP ? code : INPUT_NONE};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i].code == code)
            input->key = keys[i].key;
    if (input->key == INPUT_MOUSE)
        *input = read_report(code);
    else if (code == INPUT_ESCAPE)
        input->key = read_after_escape();
    else if (code >= 0x80 && code <= 0xff)
        input->key = read_character(code);
    input->key = mark_greek_semicolon(input->key);
    return true;
}
