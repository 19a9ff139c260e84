#include "parser.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/error.h"
#include "skim.h"

#define PERF_MAGIC "PERFILE2"
#define READ_BYTES (UINT32_C(256) << 10)
/* How far to look for a chunk in a stream whose header is not ours, before calling it foreign. */
#define FOREIGN_SEARCH_BYTES (UINT64_C(1) << 20)
/* A login script can print before the recorder does. */
#define MAX_PREAMBLE_BYTES (UINT64_C(64) << 10)

struct ChunkParser {
    int fd;
    int stop_fd;
    ChunkFile *file;
    void (*tell)(const char *text); /* or NULL */
    GByteArray *buffer;
    size_t at;       /* in the buffer */
    uint64_t offset; /* of `at` in the stream */
    int read_errno;
    bool drained;           /* no more bytes will come */
    bool growing;           /* except that they may, later */
    bool closed;            /* CHUNK_END or CHUNK_CUT has been given out */
    uint64_t skipped_bytes; /* since the last chunk */
    Limit passed;           /* by a chunk that was skipped */
    uint64_t wasted_bytes;  /* of checksums that failed */
    uint64_t latest_ns;
    GPtrArray *skimmed; /* to give out first, from the end; or NULL */
    Chunk *held;        /* found, and waiting behind the report of the damage before it */
};

static size_t available(const ChunkParser *parser)
{
    return parser->buffer->len - parser->at;
}

static const uint8_t *here(const ChunkParser *parser)
{
    return parser->buffer->data + parser->at;
}

static void advance(ChunkParser *parser, size_t size_bytes)
{
    parser->at += size_bytes;
    parser->offset += size_bytes;
}

static void skip(ChunkParser *parser, size_t size_bytes)
{
    advance(parser, size_bytes);
    parser->skipped_bytes += size_bytes;
}

static ssize_t read_some(const ChunkParser *parser, uint8_t *bytes)
{
    struct pollfd fds[] = {{parser->fd, POLLIN, 0}, {parser->stop_fd, POLLIN, 0}};
    if (poll(fds, G_N_ELEMENTS(fds), -1) < 0)
        return -1;
    return fds[1].revents != 0 ? 0 : read(parser->fd, bytes, READ_BYTES);
}

/* False where the stream ends before `size_bytes` more. */
static bool fill(ChunkParser *parser, size_t size_bytes)
{
    GByteArray *buffer = parser->buffer;
    while (available(parser) < size_bytes && !parser->drained) {
        if (parser->at > available(parser)) {
            g_byte_array_remove_range(buffer, 0, (guint)parser->at);
            parser->at = 0;
        }
        const guint used = buffer->len;
        g_byte_array_set_size(buffer, used + READ_BYTES);
        const ssize_t got = read_some(parser, buffer->data + used);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            parser->read_errno = errno;
        parser->drained = got == 0 || parser->read_errno != 0;
        g_byte_array_set_size(buffer, used + (guint)MAX(got, 0));
    }
    return available(parser) >= size_bytes;
}

static void skip_to_magic(ChunkParser *parser)
{
    skip(parser, 1);
    const uint8_t *magic = memmem(here(parser), available(parser), CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
    skip(parser, magic != NULL ? (size_t)(magic - here(parser))
                               : available(parser) - (CHUNK_MAGIC_BYTES - 1));
}

/* The next intact chunk that starts before `limit`, or NULL. */
static Chunk *find_chunk(ChunkParser *parser, uint64_t limit)
{
    while (parser->offset < limit && fill(parser, CHUNK_HEADER_BYTES)) {
        const size_t size_bytes = chunk_measure(here(parser));
        if (size_bytes == 0 && parser->passed == LIMIT_NONE)
            parser->passed = chunk_header_refusal(here(parser));
        if (size_bytes == 0 || !fill(parser, size_bytes)) {
            if (size_bytes != 0 && parser->growing)
                return NULL;
            skip_to_magic(parser);
            continue;
        }
        const uint8_t kind = here(parser)[CHUNK_MAGIC_BYTES];
        Chunk *chunk =
            kind >= CHUNK_DAMAGE ? NULL : chunk_adopt(here(parser), parser->file, parser->offset);
        if (chunk != NULL) {
            advance(parser, size_bytes);
            /* An index stands for the chunks before it, which have just been read. */
            if (kind != CHUNK_INDEX)
                return chunk;
            chunk_unref(chunk);
            continue;
        }
        /*
         * Where bytes were lost, intact chunks start inside this one's claimed size. A crafted file
         * could nest such claims, so looking inside stops once it costs more than reading does.
         */
        parser->wasted_bytes += size_bytes;
        if (parser->wasted_bytes > 2 * (parser->offset + MAX_PAYLOAD_BYTES))
            skip(parser, size_bytes);
        else
            skip_to_magic(parser);
    }
    return NULL;
}

/* It waits for more bytes only while those so far match. */
static bool starts_with(ChunkParser *parser, const char *magic)
{
    for (size_t i = 0; magic[i] != '\0'; i++)
        if (!fill(parser, i + 1) || here(parser)[i] != (uint8_t)magic[i])
            return false;
    return true;
}

/* Plain text can contain the magic too, but only a real version number has a NUL in it. */
static bool starts_header(ChunkParser *parser)
{
    if (!starts_with(parser, FILE_MAGIC))
        return parser->offset == 0 && parser->drained && available(parser) < FILE_MAGIC_BYTES;
    return !fill(parser, FILE_HEADER_BYTES) ||
           memchr(here(parser) + FILE_MAGIC_BYTES, 0, FILE_HEADER_BYTES - FILE_MAGIC_BYTES) != NULL;
}

static void tell_text(const ChunkParser *parser, GString *text)
{
    if (parser->tell != NULL && g_strchomp(text->str)[0] != '\0')
        parser->tell(text->str);
    g_string_truncate(text, 0);
}

/* Text before a header is no damage. If no header follows, the text counts as skipped. */
static void skip_preamble(ChunkParser *parser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (parser->offset < MAX_PREAMBLE_BYTES && fill(parser, 1) && *here(parser) != '\0' &&
           !starts_with(parser, CHUNK_MAGIC)) {
        if (starts_header(parser)) {
            parser->skipped_bytes = 0;
            break;
        }
        const char byte = (char)*here(parser);
        g_string_append_c(text, byte);
        skip(parser, 1);
        if (byte == '\n' || available(parser) == 0)
            tell_text(parser, text);
    }
    tell_text(parser, text);
}

static bool read_header(ChunkParser *parser, const char *name, GError **error)
{
    const bool perf = starts_with(parser, PERF_MAGIC);
    if (parser->read_errno != 0)
        return error_set_errno(error, parser->read_errno, "cannot read %s", name);
    if (available(parser) == 0)
        return error_set(error, ERROR_FAILED, "%s is empty: nothing was recorded", name);

    if (!perf)
        skip_preamble(parser);
    const bool whole = fill(parser, FILE_HEADER_BYTES);
    if (parser->skipped_bytes > 0 ||
        memcmp(here(parser), FILE_MAGIC, MIN(available(parser), FILE_MAGIC_BYTES)) != 0) {
        parser->held = find_chunk(parser, FOREIGN_SEARCH_BYTES);
        return parser->held != NULL ||
               error_set(error, ERROR_FAILED,
                         "%s is %snot a drilltop recording; make one with drilltop %s FILE", name,
                         perf ? "a perf.data file, " : "",
                         perf ? "import PERF_DATA -o" : "--record");
    }
    if (!whole)
        return error_set(error, ERROR_FAILED, "%s is cut off inside its header: it holds no data",
                         name);
    Cursor cursor = cursor_over(here(parser) + FILE_MAGIC_BYTES, 4);
    const uint32_t version = cursor_u32(&cursor);
    advance(parser, FILE_HEADER_BYTES);
    return version <= FORMAT_VERSION ||
           error_set(error, ERROR_FAILED,
                     "%s has format version %u, and this drilltop reads up to version %d; "
                     "open it with a newer drilltop",
                     name, version, FORMAT_VERSION);
}

bool parser_recognizes(int fd)
{
    g_autoptr(ChunkParser) parser = g_new(ChunkParser, 1);
    *parser = (ChunkParser){.fd = fd, .stop_fd = -1, .buffer = g_byte_array_new()};
    if (starts_with(parser, PERF_MAGIC))
        return true;
    skip_preamble(parser);
    if (starts_with(parser, FILE_MAGIC) && parser->skipped_bytes == 0)
        return true;
    parser->held = find_chunk(parser, FOREIGN_SEARCH_BYTES);
    return parser->held != NULL;
}

static ChunkParser *open_stream(ChunkParser given, const char *name, GError **error)
{
    g_autoptr(ChunkParser) parser = g_memdup2(&given, sizeof given);
    parser->buffer = g_byte_array_new();
    return read_header(parser, name, error) ? g_steal_pointer(&parser) : NULL;
}

ChunkParser *parser_new(int fd, int stop_fd, ChunkFile *file, const char *name, GError **error)
{
    return open_stream((ChunkParser){.fd = fd, .stop_fd = stop_fd, .file = file}, name, error);
}

ChunkParser *parser_new_telling(int fd, int stop_fd, const char *name,
                                void (*tell)(const char *text), GError **error)
{
    return open_stream((ChunkParser){.fd = fd, .stop_fd = stop_fd, .tell = tell}, name, error);
}

void parser_skim(ChunkParser *parser, uint64_t *checked_bytes)
{
    struct stat status;
    if (fstat(parser->fd, &status) != 0 || parser->held != NULL)
        return;
    *checked_bytes += (uint64_t)status.st_size;
    uint64_t tail_offset = 0;
    if (*checked_bytes > UNSKIMMED_BYTES)
        parser->skimmed = skim_file(parser->file, (uint64_t)status.st_size, &tail_offset);
    if (parser->skimmed == NULL)
        return;
    parser->offset = (uint64_t)lseek(parser->fd, (off_t)tail_offset, SEEK_SET);
    parser->at = parser->buffer->len;
    parser->drained = false;
}

void parser_free(ChunkParser *parser)
{
    g_clear_pointer(&parser->skimmed, g_ptr_array_unref);
    g_clear_pointer(&parser->held, chunk_unref);
    g_byte_array_unref(parser->buffer);
    g_free(parser);
}

static Chunk *report(ChunkParser *parser, uint8_t kind)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    bytes_put_varint(payload, parser->skipped_bytes);
    bytes_put_varint(payload, parser->passed);
    parser->skipped_bytes = 0;
    const ChunkInfo info = {.kind = kind, .range = {parser->latest_ns, parser->latest_ns}};
    return chunk_encode(info, payload);
}

/* What follows CHUNK_END belongs to something else, and its ids would mean other things. */
static Chunk *report_surplus(ChunkParser *parser)
{
    while (fill(parser, 1))
        skip(parser, available(parser));
    return parser->skipped_bytes > 0 ? report(parser, CHUNK_DAMAGE) : NULL;
}

void parser_set_growing(ChunkParser *parser, bool growing)
{
    parser->growing = growing;
    parser->drained = false;
}

Chunk *parser_next(ChunkParser *parser)
{
    parser->drained = parser->drained && !parser->growing;
    if (parser->closed)
        return report_surplus(parser);
    /* The meta chunks given out since it was found may have changed the id of its profile. */
    if (parser->skimmed != NULL && parser->skimmed->len > 0) {
        g_autoptr(Chunk) found = g_ptr_array_steal_index(parser->skimmed, parser->skimmed->len - 1);
        parser->held = chunk_refer_again(found);
    }
    if (parser->held == NULL)
        parser->held = find_chunk(parser, UINT64_MAX);
    if (parser->held == NULL && parser->growing)
        return NULL;
    if (parser->held == NULL) {
        skip(parser, available(parser));
        parser->closed = true;
        return report(parser, CHUNK_CUT);
    }
    if (parser->skipped_bytes > 0)
        return report(parser, CHUNK_DAMAGE);

    const ChunkInfo *info = chunk_info(parser->held);
    parser->latest_ns = MAX(parser->latest_ns, info->range.to_ns);
    parser->closed = info->kind == CHUNK_END;
    return g_steal_pointer(&parser->held);
}
