/* Keys and mouse reports from the terminal. */
#pragma once

#include <stdbool.h>

/* Keys below 256 are the bytes typed: ASCII, or what is not UTF-8. */
enum {
    INPUT_NONE = 0,
    INPUT_TAB = '\t',
    INPUT_ENTER = '\r',
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_UP = 256,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACK_TAB,
    INPUT_DELETE,
    INPUT_F1,
    INPUT_MOUSE,
    INPUT_CHARACTER = 512, /* plus the Unicode code point of a character from another script */
};

#define INPUT_CONTROL(letter) ((letter)&0x1f)

typedef enum {
    MOUSE_PRESS,
    MOUSE_DRAG,
    MOUSE_RELEASE,
    MOUSE_WHEEL_UP,
    MOUSE_WHEEL_DOWN,
} MouseAction;

typedef struct {
    MouseAction action;
    int x;
    int y;
} Mouse;

typedef struct {
    int key;     /* INPUT_NONE for something that means nothing here */
    Mouse mouse; /* with INPUT_MOUSE */
} InputEvent;

/* These need an open terminal. */
void input_start(void);
/* False when no input waits. */
bool input_read(InputEvent *input);
