/* A line of input in the footer's place. */
#pragma once

#include "view.h"

/* Any of these may be NULL. The prompt has closed by the time of the last two. */
typedef struct {
    bool yes_or_no; /* `y` accepts, and any other key cancels */
    void (*changed)(App *app, const char *text);
    void (*accepted)(App *app, const char *text);
    void (*cancelled)(App *app);
} PromptClass;

typedef struct {
    const PromptClass *class; /* NULL while nothing is asked */
    const char *question;
    GString *text;
    bool suggested; /* the text is still the suggestion, and typing replaces it */
} Prompt;

/* `question` is borrowed. */
void prompt_ask(Prompt *prompt, const PromptClass *class, const char *question,
                const char *suggestion);
void prompt_key(Prompt *prompt, App *app, int key);
void prompt_draw(const Prompt *prompt, Canvas *canvas, Rect line);
