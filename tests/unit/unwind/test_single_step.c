/*
 * Steps through real programs, notes each call and return as it happens, and compares that with
 * the unwinder's answer at every instruction. Arguments name builds of winding.c to use instead,
 * for machines that have no compiler.
 */
#include "check.h"
#include "tracee.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define MAX_CALL_BYTES 8
#define MAX_DEPTH 256

typedef struct {
    uint64_t return_address;
    uint64_t sp; /* at the callee's first instruction */
} Call;

typedef struct {
    pid_t pid;
    Spaces *spaces;
    Unwinder *unwinder;
    Snapshot now;
    Call calls[MAX_DEPTH]; /* those made since stepping began, outermost first */
    uint32_t call_count;
    uint32_t outer_count; /* the frames that were there before */
    uint32_t steps;
    uint32_t truncated;
    uint32_t wrong;
} Stepper;

static Stepper *stepper_new(pid_t pid)
{
    Stepper *stepper = g_new0(Stepper, 1);
    stepper->pid = pid;
    stepper->spaces = spaces_new();
    stepper->unwinder =
        unwinder_new(stepper->spaces, UNWIND_HOST, unwind_register_mask(UNWIND_HOST));
    tracee_snapshot(pid, &stepper->now);
    return stepper;
}

static void stepper_free(Stepper *stepper)
{
    print_message("%u instructions: %u truncated, %u wrong\n", stepper->steps, stepper->truncated,
                  stepper->wrong);
    tracee_kill(stepper->pid);
    unwinder_free(stepper->unwinder);
    spaces_free(stepper->spaces);
    g_free(stepper);
}

static void note_call(Stepper *stepper, uint64_t return_address)
{
    assert_true(stepper->call_count < MAX_DEPTH);
    stepper->calls[stepper->call_count++] = (Call){return_address, stepper->now.sp};
}

/*
 * A trap between arm64's exclusive load and store makes the store fail for ever, so libgcc's small
 * atomic functions are run to their `ret` in one go.
 */
static bool run_atomic_function(const Stepper *stepper, int *status)
{
    const pid_t pid = stepper->pid;
    uint64_t at = stepper->now.pc;
    if (UNWIND_HOST != UNWIND_ARM64 ||
        (ptrace(PTRACE_PEEKTEXT, pid, at, 0) & 0x3fc00000) != 0x08400000)
        return false;
    long original;
    while ((uint32_t)(original = ptrace(PTRACE_PEEKTEXT, pid, at, 0)) != 0xd65f03c0)
        at += 4;
    ptrace(PTRACE_POKETEXT, pid, at, ((uint64_t)original >> 32 << 32) | 0xd4200000); /* brk #0 */
    ptrace(PTRACE_CONT, pid, 0, 0);
    waitpid(pid, status, 0);
    ptrace(PTRACE_POKETEXT, pid, at, original);
    return true;
}

/* Returns the signal that it stopped with, or 0 once it has exited. */
static int step(Stepper *stepper, int signal_number)
{
    const Snapshot *now = &stepper->now;
    const uint64_t pc = now->pc;
    int status;
    if (!run_atomic_function(stepper, &status)) {
        ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, (void *)(intptr_t)signal_number);
        waitpid(stepper->pid, &status, 0);
    }
    if (!WIFSTOPPED(status))
        return 0;
    tracee_snapshot(stepper->pid, &stepper->now);
    const bool jumped = now->pc - pc > MAX_CALL_BYTES;
    if (signal_number != 0) {
        note_call(stepper, pc);
        note_call(stepper, now->link);
    } else if (stepper->call_count > 0 && now->sp >= stepper->calls[stepper->call_count - 1].sp &&
               now->pc == stepper->calls[stepper->call_count - 1].return_address) {
        stepper->call_count--;
    } else if (jumped && now->link - pc - 1 < MAX_CALL_BYTES &&
               (stepper->call_count == 0 ||
                now->sp != stepper->calls[stepper->call_count - 1].sp)) {
        note_call(stepper, now->link);
    } else if (jumped && stepper->call_count > 0 &&
               stepper->calls[stepper->call_count - 1].sp < now->sp) {
        /* longjmp leaves several frames at once. */
        while (stepper->call_count > 0 && stepper->calls[stepper->call_count - 1].sp <= now->sp)
            stepper->call_count--;
    }
    return WSTOPSIG(status);
}

static bool has_callers(Stepper *stepper, Stack stack, uint32_t count)
{
    if (stack.depth != stepper->outer_count + count)
        return false;
    Space *space = spaces_find(stepper->spaces, stepper->pid);
    for (uint32_t i = 0; i < count; i++) {
        const ImageAddress place = space_locate(space, stepper->calls[i].return_address);
        const Location location = stack.locations[count - i];
        if (location.module != image_module(place.image) || place.address - location.address > 1)
            return false;
    }
    return true;
}

static void check(Stepper *stepper)
{
    Stack stack = unwinder_unwind(stepper->unwinder, &stepper->now.sample);
    if (stack.truncated) {
        spaces_load(stepper->spaces, stepper->pid);
        stack = unwinder_unwind(stepper->unwinder, &stepper->now.sample);
    }
    const bool wrong = !stack.truncated && !has_callers(stepper, stack, stepper->call_count);
    stepper->steps++;
    stepper->truncated += stack.truncated;
    stepper->wrong += wrong;
    if ((stack.truncated || wrong) && stepper->truncated + stepper->wrong <= 30)
        print_message("%s at %s+%#" PRIx64 ": %u frames of %u\n", wrong ? "wrong" : "truncated",
                      module_name(stack.locations[0].module), stack.locations[0].address,
                      stack.depth, stepper->outer_count + stepper->call_count);
}

/* Steps out of raise(SIGSTOP) and into main, which lies three frames above the root. */
static void reach_main(Stepper *stepper)
{
    stepper->outer_count = 4;
    for (int steps = 0; steps < 1000; steps++) {
        const Stack stack = unwinder_unwind(stepper->unwinder, &stepper->now.sample);
        if (!stack.truncated && stack.depth == stepper->outer_count) {
            stepper->call_count = 0;
            return;
        }
        step(stepper, 0);
    }
    fail_msg("main was not found");
}

static void step_through_winding(const char *program)
{
    const pid_t pid = tracee_start(program, NULL);
    tracee_resume(pid);
    Stepper *stepper = stepper_new(pid);
    reach_main(stepper);
    for (int stop = SIGTRAP; stop != SIGSTOP; stop = step(stepper, stop == SIGUSR1 ? stop : 0)) {
        assert_true(stop != 0 && stepper->steps < 100000);
        check(stepper);
    }
    const Stepper result = *stepper;
    stepper_free(stepper);
    assert_true(result.steps > 1000);
    /* longjmp's last instructions describe the frame that they are about to go to. */
    assert_in_range(result.wrong, 0, 12);
    /*
     * gcc's CFI is stale for the last two instructions of a realigned frame. On arm64, glibc's is
     * of no use in longjmp and at both ends of lazy binding.
     */
    assert_in_range(result.truncated, 0, UNWIND_HOST == UNWIND_ARM64 ? 60 : 2);
}

static void test_built_with(void **state)
{
    char *program = tracee_build("winding.c", *state);
    if (program == NULL)
        skip();
    step_through_winding(program);
    tracee_remove(program);
}

static void test_prebuilt(void **state)
{
    step_through_winding(*state);
}

static void test_dynamic_linker_from_its_first_instruction(G_GNUC_UNUSED void **state)
{
    Stepper *stepper = stepper_new(tracee_start("/bin/true", NULL));
    stepper->outer_count = 1;
    do
        check(stepper);
    while (stepper->steps < 5000 && step(stepper, 0) != 0);
    const Stepper result = *stepper;
    stepper_free(stepper);
    assert_int_equal(result.wrong + result.truncated, 0);
}

#define BUILT_WITH(command)                                   \
    {                                                         \
        command, test_built_with, NULL, NULL, (void *)command \
    }

int main(int argc, char **argv)
{
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        const struct CMUnitTest given[] = {{argv[i], test_prebuilt, NULL, NULL, argv[i]}};
        failures += cmocka_run_group_tests(given, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dynamic_linker_from_its_first_instruction),
        BUILT_WITH("gcc -O0"),
        BUILT_WITH("gcc -O2 -Wl,-z,lazy"),
        BUILT_WITH("gcc -O3 -static -s"),
        BUILT_WITH("gcc -O2 -fuse-ld=gold -no-pie"),
        BUILT_WITH("gcc -O2 -fuse-ld=mold"),
        BUILT_WITH("gcc -O2 -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables"),
        BUILT_WITH("gcc -O1 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables "
                   "-fno-unwind-tables"),
        BUILT_WITH("clang -O2 -fuse-ld=lld"),
    };
    return argc > 1 ? failures : cmocka_run_group_tests(tests, NULL, NULL);
}
