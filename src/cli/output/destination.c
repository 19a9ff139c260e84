/* Opens and closes the file that -o names, and refuses one that would overwrite an input. */
#include <unistd.h>

#include "drilltop/store/overwrite.h"
#include "printout.h"

bool printout_check_input(const Options *options, const char *input, GError **error)
{
    const char *path = options->output != NULL ? options->output : "-";
    return !overwrite_hits_input(path, input) ||
           error_set(error, ERROR_USAGE, "%s is %s; write to another file",
                     strcmp(path, "-") == 0 ? "standard output" : path,
                     g_file_test(input, G_FILE_TEST_IS_DIR) ? "part of the input folder"
                                                            : "the input, the recording itself");
}

bool printout_check_other_inputs(const Options *options, const char *path, GError **error)
{
    g_autofree char *program = options->command != NULL && options->command[0] != NULL
                                   ? g_find_program_in_path(options->command[0])
                                   : NULL;
    const char *what = overwrite_hits_input(path, program)           ? "the program to run"
                       : overwrite_hits_input(path, options->config) ? "the config file"
                                                                     : NULL;
    return what == NULL ||
           error_set(error, ERROR_USAGE, "%s is %s; write to another file", path, what);
}

bool printout_begin(Printout *printout, GError **error)
{
    const Options *options = printout->options;
    if (options->output == NULL || strcmp(options->output, "-") == 0) {
        printout->output.file = stdout;
        return true;
    }
    if (!printout_check_other_inputs(options, options->output, error) ||
        !overwrite_check(options->output, options->force, error))
        return false;
    printout->file = output_file_open(options->output, OUTPUT_REPORT, true, error);
    printout->output.file = printout->file != NULL ? output_file_stream(printout->file) : NULL;
    return printout->file != NULL;
}

bool printout_check_recording_output(const Options *options, const char *input, GError **error)
{
    const char *path = options->output;
    if (recorder_means_standard_output(path) && isatty(STDOUT_FILENO))
        return error_set(error, ERROR_USAGE, "a recording is binary; pipe it on, or name a file");
    return printout_check_input(options, input, error) &&
           printout_check_other_inputs(options, path, error) &&
           recorder_check(path, options->force, error);
}

bool printout_finish(Printout *printout, GError **error)
{
    printout->output.file = NULL;
    /* main() checks standard output. */
    return printout->file == NULL || output_file_commit(g_steal_pointer(&printout->file), error);
}
