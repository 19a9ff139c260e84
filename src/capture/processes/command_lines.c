#include "command_lines.h"

#include <string.h>

#include "drilltop/model/secrets.h"
#include "process_stats.h"

#define READER_COUNT 3
#define MAX_LINE_BYTES 1024
#define MAX_UNANSWERED 65536
#define ANSWER_TIMEOUT_US (50 * G_TIME_SPAN_MILLISECOND)

struct CommandLines {
    bool masked;
    GThreadPool *readers;
    GAsyncQueue *answers;
    uint64_t last_ticket;
    uint64_t overdue_ticket; /* this one and those before it are no longer waited for */
    uint32_t unanswered;
    uint32_t awaited;
};

typedef struct {
    int32_t pid;
    uint64_t ticket;
    GAsyncQueue *answers; /* a reference of its own, since it may outlive the asker */
    bool masked;
} LineRequest;

static char *join(const char *arguments, size_t length)
{
    char *line = g_malloc0(length + 1);
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(arguments[i] != '\0' ? arguments[i] : ' ');
    return line;
}

static bool is_title(const char *arguments, size_t length)
{
    for (size_t i = strlen(arguments); i < length; i++)
        if (arguments[i] != '\0' && arguments[i] != ' ')
            return false;
    return strchr(arguments, ' ') != NULL;
}

static void answer(gpointer data, gpointer user G_GNUC_UNUSED)
{
    g_autofree LineRequest *request = data;
    char text[MAX_LINE_BYTES + 2] = "";
    const ssize_t got = process_file(request->pid, "cmdline", text, sizeof text);
    size_t length = (size_t)MAX(got, 0);
    if (length > MAX_LINE_BYTES && text[MAX_LINE_BYTES] != '\0' && text[MAX_LINE_BYTES] != ' ') {
        memcpy(text + MAX_LINE_BYTES - 3, "...", 4);
        length = MAX_LINE_BYTES;
    }
    g_autofree char *joined =
        request->masked ? secrets_mask_cmdline(text, length) : join(text, length);
    const size_t size_bytes = strlen(g_strchomp(joined)) + 1;
    CommandLine *line = g_malloc(sizeof *line + size_bytes);
    line->pid = request->pid;
    line->ticket = request->ticket;
    line->is_title = is_title(text, length);
    memcpy(line->text, joined, size_bytes);
    g_async_queue_push(request->answers, line);
    g_async_queue_unref(request->answers);
}

CommandLines *command_lines_new(bool masked)
{
    CommandLines *lines = g_new0(CommandLines, 1);
    lines->masked = masked;
    lines->answers = g_async_queue_new_full(g_free);
    lines->readers = g_thread_pool_new(answer, NULL, READER_COUNT, true, NULL);
    return lines;
}

void command_lines_free(CommandLines *lines)
{
    g_thread_pool_free(lines->readers, false, lines->unanswered == 0);
    g_async_queue_unref(lines->answers);
    g_free(lines);
}

bool command_lines_full(const CommandLines *lines)
{
    return lines->unanswered == MAX_UNANSWERED;
}

uint64_t command_lines_ask(CommandLines *lines, int32_t pid)
{
    if (command_lines_full(lines))
        return 0;
    LineRequest *request = g_new(LineRequest, 1);
    *request =
        (LineRequest){pid, ++lines->last_ticket, g_async_queue_ref(lines->answers), lines->masked};
    g_thread_pool_push(lines->readers, request, NULL);
    lines->unanswered++;
    lines->awaited++;
    return lines->last_ticket;
}

CommandLine *command_lines_take(CommandLines *lines)
{
    CommandLine *line = lines->awaited > 0
                            ? g_async_queue_timeout_pop(lines->answers, ANSWER_TIMEOUT_US)
                            : g_async_queue_try_pop(lines->answers);
    if (line == NULL) {
        lines->overdue_ticket = lines->last_ticket;
        lines->awaited = 0;
        return NULL;
    }
    lines->unanswered--;
    lines->awaited -= line->ticket > lines->overdue_ticket;
    return line;
}
