/*
 * The command line. commands_run() parses the arguments and the config file into one Options, picks
 * a command and runs it. Only this module prints messages: the others return a GError, which main()
 * turns into one line and an exit status. Each folder uses only those below it in this list:
 *
 *   completion/  answers the shells' completion scripts
 *   commands/    one file for each command, and their table
 *   run/         a run that collects samples, with the screen or headless
 *   output/      the steps that the printing commands share
 *   options/     the table of options, their values, the config file and times
 *   messages/    messages on standard error, and --log
 */
#pragma once

#include "commands/commands.h"
#include "messages/log.h"

/* Runs what the command line asks for. The result is as for Command.run. */
int commands_run(int argc, char **argv, Log *log, GError **error);
/* Prints a command's --help or, for NULL, the main help with the list of commands. */
void help_print(const Command *command);
