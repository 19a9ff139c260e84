/* -o. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/path.h"
#include "printout.h"

static bool is_input(const char *path, const char *input)
{
    return path_same_file(path, strcmp(input, "-") == 0 ? "/dev/stdin" : input);
}

bool printout_check_output(const Printout *printout, GError **error)
{
    const char *path = printout->options->output;
    if (printout->path != NULL &&
        (is_input(path, printout->path) || path_same_file(path, printout->options->operands[0])))
        return error_set(error, ERROR_USAGE, "%s is the recording itself; write to another file",
                         path);
    return true;
}

bool printout_begin(Printout *printout, GError **error)
{
    const char *path = printout->options->output;
    if (path == NULL || strcmp(path, "-") == 0) {
        printout->output.file = stdout;
        return true;
    }
    if (!printout_check_output(printout, error))
        return false;
    printout->output.file = fopen(path, "we");
    return printout->output.file != NULL || error_set_errno(error, errno, "cannot write %s", path);
}

bool printout_check_recording_output(const Options *options, const char *input, GError **error)
{
    const char *path = options->output;
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(error, ERROR_USAGE, "a recording is binary; pipe it on, or name a file");
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && is_input(path, input))
        return error_set(error, ERROR_USAGE, "%s is the input; choose another name for the output",
                         path);
    return recorder_check(path, options->force, error);
}

int printout_finish(Printout *printout, GError **error)
{
    FILE *file = g_steal_pointer(&printout->output.file);
    if (file == stdout)
        return EXIT_SUCCESS; /* main() checks it */
    const bool failed = ferror(file) != 0;
    if (fclose(file) == 0 && !failed)
        return EXIT_SUCCESS;
    const char *path = printout->options->output;
    error_set_errno(error, errno, "cannot write %s", path);
    /* Half of a table would pass for a whole one. */
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
    return EXIT_FAILURE;
}
