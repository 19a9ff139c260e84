/*
 * Usage: collect_orders FILE
 * A collector of a made-up profile, the orders of a restaurant. Nothing else in drilltop knows of
 * it, so test_labels.py can show that a description is all that a new profile needs.
 */
#include <stdlib.h>

#include "drilltop/capture/sink.h"
#include "drilltop/store/recorder.h"

#define START_NS (1000 * NS_PER_S)
#define SECONDS 20

static const Profile ORDERS = {
    "orders",
    "till",
    UNIT_COUNT,
    .exact = true,
    .title = "Orders",
    .description = "plates ordered",
    .labels = {{"dish", LABEL_STRING, LABEL_FEW_VALUES, "what was ordered"},
               {"waiter", LABEL_TASK, 0, "who took the order"},
               {"origin", LABEL_STACK, 0, "where the waiter took it"}},
    .parts = {{"orders.soup", "plates of soup", "dish", "soup"}}};
static const Metric RATE = {"orders.rate", "Orders", "orders", UNIT_PER_SECOND};

static const Task COOK = {1, 100, 100, START_NS, "kitchen", "cook", "/"};
static const Task ALICE = {2, 100, 101, START_NS, "kitchen", "alice", "/"};
static const Task BOB = {3, 200, 201, START_NS, "frontdesk", "bob", "/"};
static const Module KITCHEN = {1, MODULE_FILE, "/bin/kitchen", ""};
static const Module FRONTDESK = {2, MODULE_FILE, "/bin/frontdesk", ""};

#define NAMED(function)                                                  \
    {                                                                    \
        NAME_FOUND, .frames = &(SourceFrame){function}, .frame_count = 1 \
    }
#define CALLED_BY_MAIN(module, address, function)                          \
    {                                                                      \
        (Location[]){{module, address}, {module, 1}}, 2, false, (Naming[]) \
        {                                                                  \
            NAMED(function), NAMED("main")                                 \
        }                                                                  \
    }

static const Stack BOIL = CALLED_BY_MAIN(&KITCHEN, 2, "boil");
static const Stack CHOP = CALLED_BY_MAIN(&KITCHEN, 3, "chop");
static const Stack AT_TABLE = CALLED_BY_MAIN(&KITCHEN, 4, "visit_table");
static const Stack ON_PHONE = CALLED_BY_MAIN(&FRONTDESK, 2, "answer_phone");

/* Each second has 2 salads, 1 plate without labels, and 3 soups; in the second half 9 soups. */
static uint64_t collect_second(Sink *sink, uint32_t profile, uint64_t second)
{
    const SampleLabel soup[] = {
        {"dish", .string = "soup"}, {"waiter", .task = &ALICE}, {"origin", .stack = &AT_TABLE}};
    const SampleLabel salad[] = {
        {"dish", .string = "salad"}, {"waiter", .task = &BOB}, {"origin", .stack = &ON_PHONE}};
    const uint64_t time_ns = START_NS + second * NS_PER_S + NS_PER_S / 2;
    const Sample samples[] = {
        {time_ns, second < SECONDS / 2 ? 3 : 9, .task = &COOK, BOIL, soup, G_N_ELEMENTS(soup)},
        {time_ns, 2, .task = &COOK, CHOP, salad, G_N_ELEMENTS(salad)},
        {time_ns, 1, .task = &COOK, CHOP},
    };
    uint64_t plates = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        sink_add_sample(sink, profile, &samples[i]);
        plates += samples[i].weight;
    }
    sink_advance(sink, START_NS + (second + 1) * NS_PER_S);
    return plates;
}

int main(int argc, char **argv)
{
    Recorder *recorder = argc == 2 ? recorder_open(argv[1], true, NULL) : NULL;
    if (recorder == NULL)
        return EXIT_FAILURE;
    const Run run = {"diner", "6.1",    "x86_64", "system",
                     1,       NS_PER_S, START_NS, INT64_C(1700000000) * (int64_t)NS_PER_S};
    Writer *writer = writer_new(&run, 1 << 20, recorder_push_waiting, recorder);
    Sink *sink = sink_new(writer, NULL, FRAMES_ANYWHERE);
    const uint32_t profile = sink_add_profile(sink, &ORDERS);
    for (uint64_t second = 0; second < SECONDS; second++) {
        const uint64_t from_ns = START_NS + second * NS_PER_S;
        const Reading rate = {&RATE, (double)collect_second(sink, profile, second)};
        writer_add_readings(writer, (TimeRange){from_ns, from_ns + NS_PER_S}, &rate, 1);
        /* Each segment numbers the labels' values anew. */
        if (second % 4 == 3)
            writer_start_afresh(writer);
        writer_flush(writer);
    }
    sink_free(sink);
    writer_finish(writer, START_NS + SECONDS * NS_PER_S);
    writer_free(writer);
    return recorder_close(recorder, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
