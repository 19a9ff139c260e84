/* Prints --help from the tables of commands and options. */
#include <stdio.h>

#include "dispatch.h"

#define LEFT_WIDTH 26

static void print_entry(const char *left, const char *right)
{
    const glong padding = MAX(LEFT_WIDTH - g_utf8_strlen(left, -1), 2);
    printf("  %s%*s%s\n", left, (int)padding, "", right);
}

static void print_options(const char *heading, uint32_t groups)
{
    printf("\n%s:\n", heading);
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++) {
        if ((option->group & groups) == 0)
            continue;
        const char letter[] = {'-', option->letter, ',', '\0'};
        g_autofree char *left =
            g_strdup_printf("%3s --%s %s", option->letter != 0 ? letter : "", option->name,
                            option->value_name != NULL ? option->value_name : "");
        print_entry(left, option->help);
    }
}

static void print_keys(void)
{
    puts("\nKeys:");
    g_autofree char *keys = ui_describe_keys();
    g_auto(GStrv) lines = g_strsplit(keys, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "\t", 2);
        if (g_strv_length(parts) == 2)
            print_entry(parts[0], parts[1]);
    }
}

void help_print(const Command *command)
{
    if (command != NULL) {
        g_autofree char *synopsis = command_synopsis(command);
        printf("Usage: drilltop %s %s\n\n%s %s.\n", command->name, synopsis,
               command->verb != NULL ? command->verb : "Prints", command->summary);
        print_options("Options", command->groups);
        return;
    }
    puts("Usage: drilltop [OPTIONS]                live, whole system\n"
         "       drilltop [OPTIONS] -- COMMAND...  profile COMMAND and its children\n"
         "       drilltop [--replay] FILE          the same screen over a recording\n"
         "       drilltop SUBCOMMAND FILE          print from a recording\n"
         "\n"
         "Charts the system, and drills from a spike down to the functions behind it.\n"
         "\n"
         "Subcommands (each has its own --help):");
    for (uint32_t i = 0; (command = command_at(i)) != NULL; i++)
        print_entry(command->name, command->summary);
    print_options("Collecting", OPTIONS_COLLECT);
    print_options("Replay", OPTIONS_REPLAY | OPTIONS_RANGE);
    print_options("Other options", OPTIONS_SCREEN | OPTIONS_SYMBOLS | OPTIONS_GENERAL);
    print_keys();
}
