#include "thread_snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "drilltop/base/clock.h"

/* Counted from the state, which follows the name. */
#define FLAGS_FIELD 6
#define CPU_FIELD 36
#define PF_KTHREAD 0x200000U

#define CALL_LINE_BYTES 256
/* A number, six arguments, the stack pointer and the pc; outside a call, -1 and the last two. */
#define CALL_WORDS 9

/* Into the caller's buffer, since this runs thousands of times a second. */
static bool read_file(const ThreadSnapshot *snapshot, const char *name, char *text,
                      size_t size_bytes)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", snapshot->pid, snapshot->tid, name);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const ssize_t length = read(fd, text, size_bytes - 1);
    const int failure = length < 0 ? errno : 0;
    close(fd);
    errno = failure;
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool thread_snapshot_read_totals(ThreadSnapshot *snapshot)
{
    char text[96];
    if (!read_file(snapshot, "schedstat", text, sizeof text))
        return false;
    snapshot->time_ns = clock_now_ns();
    char *rest = text;
    snapshot->totals.run_ns = strtoull(rest, &rest, 10);
    snapshot->totals.queued_ns = strtoull(rest, &rest, 10);
    snapshot->totals.timeslices = strtoull(rest, &rest, 10);
    return true;
}

static uint64_t field_at(const char *fields, int index)
{
    for (; index > 0 && *fields != '\0'; fields++)
        index -= *fields == ' ';
    return strtoull(fields, NULL, 10);
}

bool thread_snapshot_read_state(ThreadSnapshot *snapshot)
{
    char text[1024];
    const char *close = read_file(snapshot, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (close == NULL || close[1] != ' ')
        return false;
    const char *fields = close + 2;
    snapshot->asleep = *fields != 'R';
    snapshot->uninterruptible = *fields == 'D';
    snapshot->kernel_thread = (field_at(fields, FLAGS_FIELD) & PF_KTHREAD) != 0;
    snapshot->cpu = (uint32_t)field_at(fields, CPU_FIELD);
    return *fields != 'Z' && *fields != 'X';
}

static bool parse_call(char *line, ThreadSnapshot *snapshot)
{
    uint64_t words[CALL_WORDS] = {0};
    size_t count = 0;
    for (char *end; count < CALL_WORDS; line = end, count++) {
        words[count] = strtoull(line, &end, 0);
        if (end == line)
            break;
    }
    if (count < 3)
        return false;
    snapshot->system_call = (int64_t)words[0];
    memcpy(snapshot->arguments, words + 1, sizeof snapshot->arguments);
    snapshot->stack_pointer = words[count - 2];
    snapshot->pc = words[count - 1];
    return true;
}

static void copy_user_stack(ThreadSnapshot *snapshot, uint32_t limit_bytes)
{
    snapshot->stack = g_malloc(limit_bytes);
    const struct iovec here = {snapshot->stack, limit_bytes};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    const struct iovec there = {(void *)snapshot->stack_pointer, limit_bytes};
    const ssize_t copied_bytes = process_vm_readv(snapshot->tid, &here, 1, &there, 1, 0);
    snapshot->stack_bytes = (size_t)MAX(copied_bytes, 0);
    snapshot->stack = g_realloc(snapshot->stack, snapshot->stack_bytes);
}

void thread_snapshot_read_stack(ThreadSnapshot *snapshot, uint32_t limit_bytes)
{
    char before[CALL_LINE_BYTES];
    if (!read_file(snapshot, "syscall", before, sizeof before)) {
        snapshot->denied = errno == EPERM || errno == EACCES;
        return;
    }
    if (!parse_call(before, snapshot))
        return;
    char kernel_stack[4096];
    if (read_file(snapshot, "stack", kernel_stack, sizeof kernel_stack))
        snapshot->kernel_stack = g_strdup(kernel_stack);
    if (snapshot->pc != 0)
        copy_user_stack(snapshot, limit_bytes);
    char after[CALL_LINE_BYTES];
    snapshot->has_stack =
        read_file(snapshot, "syscall", after, sizeof after) && strcmp(before, after) == 0;
}

/* A line is "[<0>] function+0xOFFSET/0xSIZE", without the address. */
char *thread_snapshot_parse_frame(const char *line, uint64_t *offset)
{
    const char *name = strchr(line, ' ');
    const char *plus = name != NULL ? strchr(name, '+') : NULL;
    if (plus == NULL)
        return NULL;
    *offset = strtoull(plus + 1, NULL, 16);
    return g_strndup(name + 1, (size_t)(plus - name - 1));
}

void thread_snapshot_free(ThreadSnapshot *snapshot)
{
    g_free(snapshot->stack);
    g_free(snapshot->kernel_stack);
    g_free(snapshot);
}
