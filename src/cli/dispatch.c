#include "dispatch.h"

#include <stdio.h>
#include <stdlib.h>

#include "completion/completion.h"
#include "drilltop/base/suggest.h"
#include "drilltop/model/secrets.h"

static bool is_option_of_screen(const char *word)
{
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++)
        if ((option->group & (command_live.groups | command_replay.groups)) != 0 &&
            strcmp(option->name, word) == 0)
            return true;
    return false;
}

/* Explains a first operand that is not a file: a mistyped or misplaced command, or a program. */
static bool check_first_operand(const char *word, GError **error)
{
    if (word == NULL || strcmp(word, "-") == 0 || g_file_test(word, G_FILE_TEST_EXISTS))
        return true;
    if (command_find(word) != NULL)
        return error_set(error, ERROR_USAGE, "the command comes first: drilltop %s [OPTIONS] FILE",
                         word);
    if (is_option_of_screen(word))
        return error_set(error, ERROR_USAGE, "no command or file '%s'; did you mean --%s?", word,
                         word);
    if (strpbrk(word, "./") != NULL)
        return true; /* a path, whose absence is reported when it is opened */

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; command_at(i) != NULL; i++)
        g_ptr_array_add(names, (char *)command_at(i)->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = suggest_names(word, (const char *const *)names->pdata);
    g_autofree char *program = g_find_program_in_path(word);
    if (program != NULL)
        return error_set(error, ERROR_USAGE,
                         "no command or file '%s'; to profile it: drilltop -- %s", word, word);
    return error_set(error, ERROR_USAGE, "no command or file '%s'%s", word,
                     hint[0] != '\0' ? hint : "; see --help");
}

/* Live and replay are parsed together, so each has to refuse the other's options. */
static bool check_groups(const Options *options, const Command *command, GError **error)
{
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++)
        if (options->given[i] && (option->group & command->groups) == 0)
            return error_set(error, ERROR_USAGE, "--%s does not apply to %s%s", option->name,
                             command->summary,
                             command == &command_replay ? "; a command to run goes after --" : "");
    return true;
}

/* People attach the log to bug reports, so it ends the command line at COMMAND's name. */
static char *command_line_to_log(const Options *options, char **argv)
{
    if (options_argument_policy(options) == ARGUMENTS_ALL)
        return g_strjoinv(" ", argv);
    /* Not from options->command, which is unset where an option before it was refused. */
    g_autofree const char **words = g_new0(const char *, g_strv_length(argv) + 1);
    for (size_t i = 0; argv[i] != NULL && (i < 2 || strcmp(argv[i - 2], "--") != 0); i++)
        words[i] = argv[i];
    return secrets_mask_argv(words);
}

int commands_run(int argc, char **argv, Log *log, GError **error)
{
    if (argc > 1 && strcmp(argv[1], COMPLETION_COMMAND) == 0) {
        completion_print(argv + 2);
        return EXIT_SUCCESS;
    }
    if (argc > 1 && strcmp(argv[1], "help") == 0) {
        help_print(command_find(argv[2]));
        return EXIT_SUCCESS;
    }

    g_auto(Options) options = options_defaults();
    g_autoptr(GError) parse_error = NULL;
    const Command *command = argc > 1 ? command_find(argv[1]) : NULL;
    if (command != NULL)
        arguments_parse(&options, command->groups, argc - 1, argv + 1, &parse_error);
    else
        arguments_parse(&options, command_live.groups | command_replay.groups, argc, argv,
                        &parse_error);
    g_autofree char *logged = command_line_to_log(&options, argv);
    if (options.log != NULL && !log_open(log, options.log, logged, error))
        return EXIT_FAILURE;
    /* A mistyped command makes its options unknown too, so report the command first. */
    if (command == NULL && !check_first_operand(options.operands[0], error))
        return EXIT_FAILURE;
    if (parse_error != NULL) {
        g_propagate_error(error, g_steal_pointer(&parse_error));
        return EXIT_FAILURE;
    }

    if (options.help) {
        help_print(command);
        return EXIT_SUCCESS;
    }
    if (options.version) {
        puts("drilltop " DRILLTOP_VERSION);
        return EXIT_SUCCESS;
    }
    if (command == NULL)
        command = options.replay != NULL || options.follow || options.operands[0] != NULL
                      ? &command_replay
                      : &command_live;
    if (!check_groups(&options, command, error) || !config_apply(&options, command->groups, error))
        return EXIT_FAILURE;
    if (command->run == NULL)
        return command->run_for_status(&options, error);
    return command->run(&options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
