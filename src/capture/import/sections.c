/* The layouts are in tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#include "sections.h"

#include "drilltop/model/secrets.h"
#include "records.h"
#include "tracepoints.h"

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_AFTER_LAST_USED,
};

#define USED_FEATURES                                                            \
    (1U << FEATURE_BUILD_ID | 1U << FEATURE_HOSTNAME | 1U << FEATURE_OSRELEASE | \
     1U << FEATURE_ARCH | 1U << FEATURE_NRCPUS | 1U << FEATURE_CMDLINE |         \
     1U << FEATURE_EVENT_DESC | 1U << FEATURE_DIR_FORMAT | 1U << FEATURE_CLOCK_DATA)

#define MISC_BUILD_ID_SIZE (1 << 15)
#define EVENT_UPDATE_NAME 2
#define MAX_TEXT_BYTES 1024
#define MAX_SECTION_BYTES (UINT64_C(64) << 20)
#define BUILD_ID_COST_BYTES 128

static void set_text(char **field, Cursor text)
{
    if (cursor_left(&text) == 0 || *text.at == '\0')
        return;
    g_free(*field);
    *field = g_strndup((const char *)text.at, MIN(cursor_left(&text), MAX_TEXT_BYTES));
}

static Cursor take_text(Cursor *cursor)
{
    return cursor_slice(cursor, cursor_u32(cursor));
}

void sections_add_build_id(Contents *contents, const char *path, const uint8_t *bytes,
                           size_t size_bytes)
{
    BuildId id = {.size_bytes = size_bytes};
    memcpy(id.bytes, bytes, size_bytes);
    BuildId *known = g_hash_table_lookup(contents->build_ids, path);
    if (known != NULL) {
        if (memcmp(known->bytes, id.bytes, sizeof id.bytes) != 0)
            known->size_bytes = 0;
    } else if ((contents->build_id_bytes += BUILD_ID_COST_BYTES + strlen(path)) >
               MAX_SECTION_BYTES) {
        contents->excess = "more than 64 MiB of build ids and their paths";
    } else {
        g_hash_table_insert(contents->build_ids, g_strdup(path), g_memdup2(&id, sizeof id));
    }
}

/* Before 5.10, perf padded shorter ids with zeros and kept no length. */
static size_t unpadded_bytes(const uint8_t *id)
{
    size_t size_bytes = BUILD_ID_BYTES;
    while (size_bytes > 0 && memcmp(id + size_bytes - 4, "\0\0\0", 4) == 0)
        size_bytes -= 4;
    return size_bytes;
}

static void take_build_id(Contents *contents, Cursor *cursor)
{
    cursor_u32(cursor); /* the record's type */
    const uint16_t misc = cursor_u16(cursor);
    Cursor body = cursor_slice(cursor, cursor_u16(cursor) - sizeof(struct perf_event_header));
    cursor_u32(&body); /* a guest's pid */
    const uint8_t *id = cursor_take(&body, BUILD_ID_BYTES);
    const uint8_t stated_bytes = (uint8_t)cursor_u32(&body);
    const char *path = cursor_string(&body);
    const uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body.failed || (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER))
        return;
    /* Where perf found a vmlinux, it files the kernel's id under that path. */
    const bool is_vmlinux =
        mode == PERF_RECORD_MISC_KERNEL && g_str_has_prefix(basename(path), "vmlinux");
    const size_t size_bytes =
        misc & MISC_BUILD_ID_SIZE ? MIN(stated_bytes, BUILD_ID_BYTES) : unpadded_bytes(id);
    if (size_bytes > 0)
        sections_add_build_id(contents, is_vmlinux ? KERNEL_PATH : path, id, size_bytes);
}

static void read_command(Contents *contents, Cursor *cursor)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t left = cursor_u32(cursor);
         left > 0 && !cursor->failed && line->len < MAX_TEXT_BYTES; left--) {
        Cursor word = take_text(cursor);
        const char *text = cursor_string(&word);
        g_string_append(line, line->len == 0 ? basename(text) : text);
        g_string_append_c(line, '\0');
    }
    /* With a margin, so that a secret across the limit is still recognized. */
    g_autofree char *masked =
        secrets_mask_cmdline(line->str, MIN(line->len, (size_t)2 * MAX_TEXT_BYTES));
    set_text(&contents->command, cursor_over(masked, strlen(masked)));
}

static void read_event_names(Contents *contents, Cursor *cursor)
{
    const uint32_t count = cursor_u32(cursor);
    const uint32_t attr_bytes = cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        cursor_take(cursor, attr_bytes);
        const uint64_t id_count = cursor_u32(cursor);
        const Cursor name = take_text(cursor);
        Cursor ids = cursor_slice(cursor, id_count * sizeof(uint64_t));
        PerfEvent *event = id_count > 0 ? events_find(&contents->events, cursor_u64(&ids))
                                        : events_at(&contents->events, i);
        if (event != NULL)
            set_text(&event->name, name);
    }
}

static void read_date(Contents *contents, Cursor *cursor)
{
    cursor_u64(cursor); /* a version, and which clock */
    const uint64_t wall_ns = cursor_u64(cursor);
    contents->wall_offset_ns = wall_ns - cursor_u64(cursor);
    contents->has_date = !cursor->failed;
}

static void read_feature(Contents *contents, uint64_t feature, Cursor cursor)
{
    switch (feature) {
    case FEATURE_BUILD_ID:
        while (cursor_left(&cursor) > 0)
            take_build_id(contents, &cursor);
        break;
    case FEATURE_HOSTNAME:
        set_text(&contents->host, take_text(&cursor));
        break;
    case FEATURE_OSRELEASE:
        set_text(&contents->release, take_text(&cursor));
        break;
    case FEATURE_ARCH:
        set_text(&contents->arch, take_text(&cursor));
        break;
    case FEATURE_NRCPUS:
        contents->cpu_count = cursor_u32(&cursor);
        break;
    case FEATURE_CMDLINE:
        read_command(contents, &cursor);
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(contents, &cursor);
        break;
    case FEATURE_DIR_FORMAT:
        contents->is_directory_part = true;
        break;
    case FEATURE_CLOCK_DATA:
        read_date(contents, &cursor);
        break;
    default:
        break;
    }
}

/* NULL where the bytes are not all there, or too many. */
static void *read_section(Contents *contents, const PerfFile *input, Section section)
{
    if (!input_holds(input, section))
        return NULL;
    if (section.size_bytes <= MAX_SECTION_BYTES)
        return input_read_section(input, section);
    contents->excess = "a header section of more than 64 MiB";
    return NULL;
}

static bool add_event(Contents *contents, Cursor attr, Cursor ids)
{
    const char *excess = events_excess(&contents->events, ids);
    if (excess != NULL)
        contents->excess = excess;
    return excess == NULL && events_add(&contents->events, attr, ids);
}

void sections_read_tracing_data(Contents *contents, const PerfFile *input, Section section)
{
    /* It can end in a copy of kallsyms, but the events come first. */
    section.size_bytes = MIN(section.size_bytes, MAX_SECTION_BYTES);
    g_autofree void *bytes = read_section(contents, input, section);
    tracepoints_name_events(&contents->events, cursor_over(bytes, section.size_bytes));
}

/* After the data stands a Section for each feature that the header names. */
static void read_features(Contents *contents, const PerfFile *input)
{
    Section entry = {input->data.offset + input->data.size_bytes, sizeof(Section)};
    for (uint32_t feature = 0; feature < FEATURE_AFTER_LAST_USED; feature++) {
        if ((input->features >> feature & 1) == 0)
            continue;
        g_autofree Section *section = read_section(contents, input, entry);
        if (section == NULL || !input_holds(input, *section)) {
            contents->skipped.counts[SKIPPED_SECTIONS]++;
        } else if (feature == FEATURE_TRACING_DATA) {
            sections_read_tracing_data(contents, input, *section);
        } else if (USED_FEATURES >> feature & 1) {
            g_autofree void *bytes = read_section(contents, input, *section);
            read_feature(contents, feature, cursor_over(bytes, section->size_bytes));
        }
        entry.offset += sizeof(Section);
    }
}

bool sections_read(Contents *contents, const PerfFile *input)
{
    g_autofree void *attrs = read_section(contents, input, input->attrs);
    Cursor cursor = cursor_over(attrs, input->attrs.size_bytes);
    for (uint64_t id_bytes = 0; cursor_left(&cursor) > 0;) {
        const Cursor attr = cursor_slice(&cursor, input->attr_bytes - sizeof(Section));
        const Section section = input_take_section(&cursor);
        g_autofree void *ids = read_section(contents, input, section);
        id_bytes += section.size_bytes;
        if (ids == NULL || id_bytes > input->size_bytes ||
            !add_event(contents, attr, cursor_over(ids, section.size_bytes)))
            return false;
    }
    if (!input->unfinished)
        read_features(contents, input);
    return attrs != NULL;
}

static void note_attr(Contents *contents, Cursor body)
{
    Cursor head = body;
    cursor_u32(&head); /* the event's type, which its size follows */
    const Cursor attr = cursor_slice(&body, cursor_u32(&head));
    if (!add_event(contents, attr, body))
        contents->skipped.counts[SKIPPED_MALFORMED]++;
}

void sections_note_record(Contents *contents, const struct perf_event_header *header)
{
    Cursor whole = cursor_over(header, header->size);
    Cursor body = cursor_over(header + 1, header->size - sizeof *header);
    if (header->type == TOOL_ATTR) {
        note_attr(contents, body);
    } else if (header->type == TOOL_BUILD_ID) {
        take_build_id(contents, &whole);
    } else if (header->type == TOOL_FEATURE) {
        const uint64_t feature = cursor_u64(&body);
        read_feature(contents, feature, body);
    } else if (header->type == TOOL_EVENT_UPDATE && cursor_u64(&body) == EVENT_UPDATE_NAME) {
        PerfEvent *event = events_find(&contents->events, cursor_u64(&body));
        if (event != NULL)
            set_text(&event->name, body);
    }
}
