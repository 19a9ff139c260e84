/* Works out what kind of word is under the cursor, from the tables of commands and options. */
#include "completion.h"

#include <stdio.h>
#include <stdlib.h>

#include "../commands/commands.h"
#include "../options/values.h"
#include "candidates.h"
#include "drilltop/base/path.h"

/* A word that is being typed may lack the end of its quotes, or of an escape. */
static char *unquote(const char *word)
{
    static const char *const endings[] = {"", "'", "\""};
    char *plain = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(endings) && plain == NULL; i++) {
        g_autofree char *closed = g_strconcat(word, endings[i], NULL);
        plain = g_shell_unquote(closed, NULL);
    }
    return plain != NULL ? plain : g_strdup(word);
}

/* The option that the word names, if it takes a value. */
static const Option *find_option(const char *word, uint32_t groups)
{
    g_autofree char *spelling = g_strndup(word, strcspn(word, "="));
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++) {
        const char letter[] = {'-', option->letter, '\0'};
        if ((option->group & groups) != 0 && option->value_name != NULL &&
            (g_str_has_prefix(spelling, "--") ? strcmp(spelling + 2, option->name) == 0
                                              : option->letter != 0 && strcmp(word, letter) == 0))
            return option;
    }
    return NULL;
}

typedef struct {
    const Command *command; /* NULL for the screen */
    uint32_t groups;
    const Option *awaiting; /* the option whose value is under the cursor, or NULL */
    uint32_t operands_before;
    const char *recording;
} TypedLine;

static TypedLine read_line(char *const *words, size_t cursor)
{
    TypedLine line = {.command = cursor > 0 ? command_find(words[0]) : NULL};
    line.groups =
        line.command != NULL ? line.command->groups : command_live.groups | command_replay.groups;
    const Option *pending = NULL;
    for (size_t i = line.command != NULL; words[i] != NULL && strcmp(words[i], "--") != 0; i++) {
        const bool operand = pending == NULL && words[i][0] != '-';
        if (i == cursor)
            line.awaiting = pending;
        else if (line.recording == NULL &&
                 (operand || (pending != NULL && pending->group == OPTIONS_REPLAY)))
            line.recording = words[i];
        line.operands_before += operand && i < cursor;
        pending = pending == NULL && strchr(words[i], '=') == NULL
                      ? find_option(words[i], line.groups)
                      : NULL;
    }
    return line;
}

static void offer_commands(Completion *completion)
{
    const Command *command;
    for (uint32_t i = 0; (command = command_at(i)) != NULL; i++)
        completion_offer(completion, command->name, command->summary);
}

static void offer_options(Completion *completion, uint32_t groups)
{
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++) {
        g_autofree char *spelling = g_strconcat("--", option->name, NULL);
        if ((option->group & groups) != 0)
            completion_offer(completion, spelling, option->help);
    }
}

static void offer_value(Completion *completion, const Option *option)
{
    const char *comma = strrchr(completion->typed, ',');
    if (comma != NULL && (option->type == &value_list || option->type == &value_joined ||
                          option->type == &value_pids))
        completion->kept_bytes = (size_t)(comma + 1 - completion->typed);
    completion_offer_values(completion, option->name, option->value_name, option->help);
}

/* Offers the values of an operand, going by its name in the usage line. */
static void offer_operand(Completion *completion, const Command *command, uint32_t index)
{
    g_autofree char *usage = command_synopsis(command);
    g_auto(GStrv) parts = g_strsplit(usage, " ", -1);
    for (uint32_t i = 0; i <= index && parts[i] != NULL && parts[i][0] != '-'; i++)
        if (i == index)
            completion_offer_values(completion, "", parts[i], "");
}

static void offer_words(Completion *completion, const TypedLine *line, char *const *words,
                        size_t cursor)
{
    const char *equals = strchr(completion->typed, '=');
    const Option *joined = equals != NULL ? find_option(completion->typed, line->groups) : NULL;
    if (line->awaiting != NULL) {
        offer_value(completion, line->awaiting);
    } else if (joined != NULL) {
        completion->kept_bytes = (size_t)(equals + 1 - completion->typed);
        offer_value(completion, joined);
    } else if (completion->typed[0] == '-') {
        offer_options(completion, line->groups);
    } else if (line->command != NULL) {
        offer_operand(completion, line->command, line->operands_before);
    } else if (cursor == 1 && strcmp(words[0], "help") == 0) {
        offer_commands(completion);
    } else if (line->operands_before == 0) {
        completion->paths = PATHS_FILES;
        if (cursor == 0)
            offer_commands(completion);
    }
}

void completion_print(char *const *arguments)
{
    static const char *const path_names[] = {
        [PATHS_NONE] = "none", [PATHS_FILES] = "files", [PATHS_FOLDERS] = "folders"};
    guint64 index;
    if (arguments[0] == NULL || arguments[1] == NULL ||
        !g_ascii_string_to_unsigned(arguments[0], 10, 1, g_strv_length((char **)arguments + 1),
                                    &index, NULL))
        return;
    g_auto(GStrv) words = g_new0(char *, g_strv_length((char **)arguments));
    for (size_t i = 0; arguments[i + 1] != NULL; i++)
        words[i] = unquote(arguments[i + 1]);
    /* Shorten the word under the cursor, so that "--" there does not end the options. */
    g_autofree char *typed = words[index - 1];
    words[index - 1] = g_strndup(typed, 1);

    const TypedLine line = read_line(words, index - 1);
    g_autofree char *recording = line.recording != NULL ? path_expand_home(line.recording) : NULL;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    Completion completion = {
        .typed = typed,
        .recording = recording,
        .is_live_run = line.command == NULL,
        .lines = lines,
    };
    if (!completion_is_printable(typed))
        return;
    offer_words(&completion, &line, words, index - 1);
    printf("%s\t%s\n", path_names[completion.paths], typed);
    for (guint i = 0; i < lines->len; i++)
        puts(lines->pdata[i]);
}
