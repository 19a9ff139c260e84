/*
 * sample_everywhere RECORDING BINARY FUNCTION...
 *
 * Records one sample of weight 1 on every instruction of the functions, with their code. The binary
 * is not run, so it may be for another machine.
 */
#include <stdio.h>

#include "drilltop/disasm/instructions.h"
#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "drilltop/symbol/extract.h"

typedef struct {
    Writer *writer;
    Symbolizer *symbolizer;
    Image *image;
    Location location;
} Sampler;

static void name_frame(FrameRef frame, G_GNUC_UNUSED const Stack *stack,
                       G_GNUC_UNUSED uint32_t index, void *user)
{
    const Sampler *sampler = user;
    Naming naming;
    symbolizer_name(sampler->symbolizer, sampler->image, sampler->location.address, DETAIL_SOURCE,
                    &naming);
    writer_name_frame(sampler->writer, frame, &naming);
}

static bool sample_function(Sampler *sampler, const char *name)
{
    AddressRange range;
    if (!symbolizer_find_function(sampler->symbolizer, sampler->image, name, &range))
        return false;
    g_autoptr(Code) code = extract_code(sampler->symbolizer, sampler->image, range, NULL);
    g_autoptr(GArray) instructions = instructions_decode(code);
    const Task task = {
        .serial = 1, .process_name = "program", .thread_name = "program", .cgroup = ""};
    for (guint i = 0; i < instructions->len; i++) {
        sampler->location.address = g_array_index(instructions, Instruction, i).address;
        writer_add_sample(sampler->writer, 0,
                          &(Sample){.time_ns = NS_PER_S,
                                    .weight = 1,
                                    .task = &task,
                                    .stack = {.locations = &sampler->location, .depth = 1}},
                          name_frame, sampler);
    }
    return writer_add_code(sampler->writer, code) > 0;
}

int main(int argc, char **argv)
{
    Recorder *recorder = argc > 3 ? recorder_open(argv[1], true, NULL) : NULL;
    g_autoptr(Image) image = recorder != NULL ? image_new_from_path(argv[2], NULL) : NULL;
    if (image == NULL)
        return 2;
    const Run run = {"host", "kernel", "arch", "system", 1, NS_PER_S, NS_PER_S, clock_wall_ns()};
    g_autoptr(Writer) writer = writer_new(&run, 16 << 20, recorder_push_waiting, recorder);
    writer_add_profile(
        writer, &(Profile){.name = "cpu", .source = "instructions", .traits = PROFILE_ON_CPU});
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolOptions){0});
    Sampler sampler = {writer, symbolizer, image, {image_module(image), 0}};
    bool found = true;
    for (int i = 3; i < argc; i++)
        found = found && sample_function(&sampler, argv[i]);
    writer_finish(writer, 2 * NS_PER_S);
    return recorder_close(recorder, NULL) && found ? 0 : 1;
}
