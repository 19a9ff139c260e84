#include "commands.h"

static const Command *const named[] = {
    &command_info,     &command_counters, &command_processes, &command_report, &command_callgraph,
    &command_annotate, &command_loops,    &command_addresses, &command_memory, &command_spikes,
    &command_diff,     &command_heap,     &command_export,    &command_cut,    &command_import,
    &command_stat,     &command_events,   &command_profiles,  &command_doctor,
};

const Command *command_at(uint32_t index)
{
    return index < G_N_ELEMENTS(named) ? named[index] : NULL;
}

const Command *command_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (g_strcmp0(named[i]->name, name) == 0)
            return named[i];
    return NULL;
}

char *command_synopsis(const Command *command)
{
    if (command->synopsis != NULL)
        return g_strdup(command->synopsis);
    return command->operand != NULL ? g_strdup_printf("FILE %s [OPTIONS]", command->operand)
                                    : g_strdup("FILE [OPTIONS]");
}
