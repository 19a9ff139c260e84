#include "meta.h"

#include <math.h>

#include "version1.h"

#define MAX_CPUS 65536
/* Two bytes of JSON can take two hundred of memory. A writer stays under a fiftieth of this. */
#define MAX_VALUES (1 << 18)

static const char *const argument_policies[] = {
    [ARGUMENTS_MASKED] = "masked", [ARGUMENTS_NONE] = "none", [ARGUMENTS_ALL] = "all"};

static json_t *text(const char *raw)
{
    const char *given = raw != NULL ? raw : "";
    g_autofree char *valid = g_utf8_make_valid(given, (gssize)strnlen(given, MAX_NAME_BYTES));
    /* Replacing what was not valid has made it longer. */
    const char *end = NULL;
    g_utf8_validate_len(valid, strnlen(valid, MAX_NAME_BYTES), &end);
    return json_stringn(valid, (size_t)(end - valid));
}

static json_t *limit(double value)
{
    return isfinite(value) && value != 0 ? json_real(value) : NULL;
}

json_t *meta_encode_run(const Run *run)
{
    return json_pack(
        "{so so so so sI sI sI sI ss* sI}", "host", text(run->host), "kernel", text(run->kernel),
        "arch", text(run->arch), "scope", text(run->scope), "cpu_count", (json_int_t)run->cpu_count,
        "interval_ns", (json_int_t)run->interval_ns, "start_ns", (json_int_t)run->start_ns,
        "start_wall_ns", (json_int_t)run->start_wall_ns, "arguments",
        argument_policies[run->arguments], "format_version", (json_int_t)run->format_version);
}

/* NULL, which json_pack's "o*" leaves out, for a text that is not set. */
static json_t *optional(const char *raw)
{
    return raw != NULL && raw[0] != '\0' ? text(raw) : NULL;
}

json_t *meta_encode_profile(uint32_t id, const Profile *profile)
{
    json_t *labels = json_array();
    const ProfileLabel *label;
    for (uint32_t i = 0; (label = profile_label(profile, i)) != NULL; i++)
        json_array_append_new(labels,
                              json_pack("{so ss si so*}", "name", text(label->name), "type",
                                        label_type_name(label->type), "flags", (int)label->flags,
                                        "description", optional(label->description)));
    json_t *parts = json_array();
    const ProfilePart *part;
    for (uint32_t i = 0; (part = profile_part(profile, i)) != NULL; i++)
        json_array_append_new(
            parts,
            json_pack("{so so* so* so* sb sb so*}", "name", text(part->name), "description",
                      optional(part->description), "label", optional(part->label), "value",
                      optional(part->value), "negated", (int)part->negated, "with_idle",
                      (int)part->with_idle, "kernel_prefixes", optional(part->kernel_prefixes)));
    return json_pack("{sI so so ss sI sb so* so* si si so so}", "id", (json_int_t)id, "name",
                     text(profile->name), "source", text(profile->source), "unit",
                     unit_name(profile->unit), "frequency_hz", (json_int_t)profile->frequency_hz,
                     "exact", (int)profile->exact, "title", optional(profile->title), "description",
                     optional(profile->description), "traits", (int)profile->traits, "total",
                     (int)profile->total, "labels", labels, "parts", parts);
}

json_t *meta_encode_metric(uint32_t id, const Metric *metric)
{
    return json_pack("{sI so so so ss si so* so* so*}", "id", (json_int_t)id, "name",
                     text(metric->name), "title", text(metric->title), "profile",
                     text(metric->profile), "unit", unit_name(metric->unit), "decimals",
                     (int)metric->decimals, "low", limit(metric->low), "high", limit(metric->high),
                     "critical", limit(metric->critical));
}

json_t *meta_encode_notice(const Notice *notice)
{
    return json_pack("{so sb}", "text", text(notice->text), "warning", (int)notice->warning);
}

json_t *meta_encode_clock(ClockPair pair)
{
    return json_pack("{sI sI}", "time_ns", (json_int_t)pair.time_ns, "wall_ns",
                     (json_int_t)pair.wall_ns);
}

json_t *meta_encode_part(const FolderPart *part)
{
    return json_pack("{so so so}", "name", text(part->name), "run", text(part->run), "boot",
                     text(part->boot));
}

static const char *get_text(const json_t *json, const char *key)
{
    const char *value = json_string_value(json_object_get(json, key));
    return value != NULL ? value : "";
}

static uint64_t get_uint(const json_t *json, const char *key, uint64_t most)
{
    const json_int_t value = json_integer_value(json_object_get(json, key));
    return value < 0 ? 0 : MIN((uint64_t)value, most);
}

uint64_t meta_decode_id(const json_t *json)
{
    return get_uint(json, "id", UINT32_MAX);
}

static ArgumentPolicy get_argument_policy(const json_t *json)
{
    for (size_t i = 0; i < G_N_ELEMENTS(argument_policies); i++)
        if (g_strcmp0(argument_policies[i], get_text(json, "arguments")) == 0)
            return (ArgumentPolicy)i;
    return ARGUMENTS_UNSTATED;
}

Run meta_decode_run(const json_t *json)
{
    return (Run){
        .host = get_text(json, "host"),
        .kernel = get_text(json, "kernel"),
        .arch = get_text(json, "arch"),
        .scope = get_text(json, "scope"),
        .cpu_count = (uint32_t)get_uint(json, "cpu_count", MAX_CPUS),
        .interval_ns = get_uint(json, "interval_ns", MAX_TIME_NS),
        .start_ns = get_uint(json, "start_ns", MAX_TIME_NS),
        .start_wall_ns = (int64_t)get_uint(json, "start_wall_ns", MAX_TIME_NS - 1),
        .arguments = get_argument_policy(json),
        .format_version = (uint32_t)MAX(get_uint(json, "format_version", UINT32_MAX), 1),
    };
}

/* A type that this version does not know reads as a number, which refers to nothing. */
static ProfileLabel decode_label(const json_t *json)
{
    ProfileLabel label = {get_text(json, "name"), LABEL_NUMBER,
                          (uint32_t)get_uint(json, "flags", UINT32_MAX),
                          get_text(json, "description")};
    for (LabelType type = LABEL_STRING; type <= LABEL_STACK; type++)
        if (strcmp(get_text(json, "type"), label_type_name(type)) == 0)
            label.type = type;
    if (label.type == LABEL_TASK || label.type == LABEL_STACK)
        label.flags &= ~(uint32_t)LABEL_FEW_VALUES;
    return label;
}

static ProfilePart decode_part(const json_t *json)
{
    return (ProfilePart){
        .name = get_text(json, "name"),
        .description = get_text(json, "description"),
        .label = json_string_value(json_object_get(json, "label")),
        .value = get_text(json, "value"),
        .negated = json_is_true(json_object_get(json, "negated")),
        .with_idle = json_is_true(json_object_get(json, "with_idle")),
        .kernel_prefixes = json_string_value(json_object_get(json, "kernel_prefixes")),
    };
}

Profile meta_decode_profile(const json_t *json)
{
    Profile profile = {
        .name = get_text(json, "name"),
        .source = get_text(json, "source"),
        .unit = unit_from_name(get_text(json, "unit")),
        .frequency_hz = (uint32_t)get_uint(json, "frequency_hz", UINT32_MAX),
        .exact = json_is_true(json_object_get(json, "exact")),
        .title = get_text(json, "title"),
        .description = get_text(json, "description"),
        .traits = (uint32_t)get_uint(json, "traits", UINT32_MAX),
        .total = (TotalMethod)get_uint(json, "total", TOTAL_HELD_AT_PEAK),
    };
    const json_t *labels = json_object_get(json, "labels");
    /* A label is found by its name, so the list ends where a damaged one repeats a name. */
    for (int32_t i = 0; i < (int32_t)MIN(json_array_size(labels), PROFILE_MAX_LABELS); i++) {
        const ProfileLabel label = decode_label(json_array_get(labels, (size_t)i));
        if (profile_add_label(&profile, &label) != i)
            break;
    }
    const json_t *parts = json_object_get(json, "parts");
    for (size_t i = 0; i < MIN(json_array_size(parts), PROFILE_MAX_PARTS); i++)
        profile.parts[i] = decode_part(json_array_get(parts, i));
    if (labels == NULL)
        version1_describe(&profile);
    return profile;
}

Metric meta_decode_metric(const json_t *json)
{
    return (Metric){
        .name = get_text(json, "name"),
        .title = get_text(json, "title"),
        .profile = get_text(json, "profile"),
        .unit = unit_from_name(get_text(json, "unit")),
        .decimals = (uint8_t)get_uint(json, "decimals", METRIC_MAX_DECIMALS),
        .low = json_number_value(json_object_get(json, "low")),
        .high = json_number_value(json_object_get(json, "high")),
        .critical = json_number_value(json_object_get(json, "critical")),
    };
}

Notice meta_decode_notice(const json_t *json)
{
    return (Notice){get_text(json, "text"), json_is_true(json_object_get(json, "warning"))};
}

ClockPair meta_decode_clock(const json_t *json)
{
    return (ClockPair){get_uint(json, "time_ns", MAX_TIME_NS),
                       (int64_t)get_uint(json, "wall_ns", MAX_TIME_NS - 1)};
}

FolderPart meta_decode_part(const json_t *json)
{
    return (FolderPart){get_text(json, "name"), get_text(json, "run"), get_text(json, "boot")};
}

static int append(const char *bytes, size_t size_bytes, void *out)
{
    g_byte_array_append(out, (const uint8_t *)bytes, (guint)size_bytes);
    return 0;
}

Chunk *meta_encode_chunk(const json_t *meta, uint32_t segment)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    json_dump_callback(meta, append, out, JSON_COMPACT);
    return chunk_encode_plain((ChunkInfo){.kind = CHUNK_META, .segment = segment}, out);
}

Chunk *meta_encode_notices(json_t *notices)
{
    g_autoptr(json_t) meta = json_pack("{sO}", "notices", notices);
    return meta_encode_chunk(meta, 0);
}

/* Counts JSON values without parsing: all but the outermost follow one of these marks. */
static size_t count_marks(const GByteArray *bytes)
{
    size_t count = 0;
    for (guint i = 0; i < bytes->len; i++)
        count += bytes->data[i] == ',' || bytes->data[i] == '[' || bytes->data[i] == '{';
    return count;
}

/* jansson has refused what nests more than 2,048 deep. */
static bool has_long_string(json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        if (has_long_string(json_array_get(json, i)))
            return true;
    for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at))
        if (has_long_string(json_object_iter_value(at)))
            return true;
    return json_string_length(json) > MAX_NAME_BYTES;
}

static bool is_within_limits(const Chunk *chunk, json_t *meta)
{
    if (json_array_size(json_object_get(meta, "profiles")) > WRITER_MAX_PROFILES)
        return chunk_refuse(chunk, LIMIT_PROFILES);
    return !has_long_string(meta) || chunk_refuse(chunk, LIMIT_STRING);
}

json_t *meta_decode_chunk(const Chunk *chunk)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    const bool modest = chunk_decode(chunk, bytes) &&
                        (count_marks(bytes) <= MAX_VALUES || chunk_refuse(chunk, LIMIT_VALUES));
    g_autoptr(json_t) meta =
        modest ? json_loadb((const char *)bytes->data, bytes->len, 0, NULL) : NULL;
    return is_within_limits(chunk, meta) ? g_steal_pointer(&meta) : NULL;
}
