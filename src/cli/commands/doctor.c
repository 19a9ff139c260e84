/* drilltop doctor: checks what works on this machine. */
#include "../messages/machine.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/capture/checkup.h"
#include "drilltop/report/checks.h"

static bool run(const Options *options, GError **error)
{
    if (options->operands[0] != NULL || options->command != NULL)
        return error_set(error, ERROR_USAGE,
                         "doctor takes only options; info tells of a recording");
    Printout printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error) || !printout_begin(&printout, error))
        return false;
    g_autoptr(GArray) checks =
        capture_check((uint32_t)options->frequency_hz, (uint32_t)options->stack_bytes);
    g_autofree char *machine = machine_describe();
    report_checks(&printout.output, machine, checks);
    return printout_finish(&printout, error);
}

const Command command_doctor = {
    .name = "doctor",
    .synopsis = "[OPTIONS]",
    .summary = "what works on this machine, and how to fix the rest",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE | OPTIONS_DOCTOR,
    .run = run,
};
