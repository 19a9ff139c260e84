#include "hot_code.h"

#include "drilltop/base/idmap.h"
#include "drilltop/symbol/extract.h"

#define MAX_ADDRESSES 32768
/* A sample gives points to its innermost user frames. Callers get some, for their loops. */
#define COUNTED_FRAMES 3
#define OWN_POINTS 10
#define CALLER_POINTS 1
/* A hot function needs this many samples, this share of its profile, and enough for its size. */
#define HOT_SAMPLES 4
#define HOT_PERCENT 2
#define HOT_BYTES_PER_SAMPLE 512
#define MAX_WAITING 256
/* A token bucket for the code that is written: its size, and how fast it refills. */
#define ALLOWANCE_BYTES (INT64_C(2) << 20)
#define NS_PER_BYTE (10 * NS_PER_MS)

typedef struct {
    Image *image;
    uint64_t address;
    uint64_t size_bytes; /* once it stands for a function */
    uint32_t profile;
    uint64_t points;
} AddressCount;

struct AddressCounts {
    uint64_t began_ns;
    IdMap ids;
    GArray *counts;
    uint64_t samples[WRITER_MAX_PROFILES];
};

struct HotCode {
    Symbolizer *symbolizer;
    Writer *writer;
    GArray *waiting; /* of AddressCount, the hottest last */
    GHashTable *kept;
    uint64_t kept_bytes;
    uint32_t fresh_starts; /* of the writer, when `kept` was last emptied */
    int64_t allowance_bytes;
    uint64_t allowed_ns;
};

static void clear_count(void *count)
{
    image_unref(((AddressCount *)count)->image);
}

static GArray *count_array_new(void)
{
    GArray *counts = g_array_new(false, false, sizeof(AddressCount));
    g_array_set_clear_func(counts, clear_count);
    return counts;
}

static void append_count(GArray *counts, AddressCount count)
{
    image_ref(count.image);
    g_array_append_val(counts, count);
}

static void add_count(AddressCounts *sampled, AddressCount count)
{
    const uint32_t key =
        (uint32_t)image_module(count.image)->serial * WRITER_MAX_PROFILES + count.profile;
    const uint32_t id = idmap_intern(&sampled->ids, count.address, key, sampled->counts->len + 1);
    if (id > sampled->counts->len)
        append_count(sampled->counts, count);
    else
        g_array_index(sampled->counts, AddressCount, id - 1).points += count.points;
}

AddressCounts *address_counts_new(void)
{
    AddressCounts *sampled = g_new0(AddressCounts, 1);
    sampled->began_ns = clock_now_ns();
    sampled->counts = count_array_new();
    return sampled;
}

void address_counts_free(AddressCounts *sampled)
{
    idmap_clear(&sampled->ids);
    g_array_unref(sampled->counts);
    g_free(sampled);
}

void address_counts_add(AddressCounts *sampled, uint32_t profile, const Stack *stack)
{
    sampled->samples[profile]++;
    uint32_t counted = 0;
    for (uint32_t i = 0; i < stack->depth && counted < COUNTED_FRAMES; i++) {
        const Location *location = &stack->locations[i];
        if (location->module->kind == MODULE_KERNEL)
            continue;
        const uint64_t points = counted++ == 0 ? OWN_POINTS : CALLER_POINTS;
        if ((location->module->kind == MODULE_FILE || location->module->kind == MODULE_VDSO) &&
            location->module->image != NULL)
            add_count(sampled, (AddressCount){location->module->image, location->address, 0,
                                              profile, points});
    }
}

bool address_counts_due(const AddressCounts *sampled, uint64_t now_ns)
{
    return now_ns - sampled->began_ns >= HOT_CODE_PERIOD_NS ||
           sampled->counts->len >= MAX_ADDRESSES;
}

HotCode *hot_code_new(Symbolizer *symbolizer, Writer *writer)
{
    HotCode *hot_code = g_new(HotCode, 1);
    *hot_code = (HotCode){
        .symbolizer = symbolizer,
        .writer = writer,
        .waiting = count_array_new(),
        .kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    hot_code->allowance_bytes = ALLOWANCE_BYTES;
    return hot_code;
}

void hot_code_free(HotCode *hot_code)
{
    g_array_unref(hot_code->waiting);
    g_hash_table_unref(hot_code->kept);
    g_free(hot_code);
}

static bool is_hot(const AddressCount *function, uint64_t samples)
{
    return function->points >= HOT_SAMPLES * OWN_POINTS &&
           function->points * 100 >= samples * HOT_PERCENT * OWN_POINTS &&
           function->points * HOT_BYTES_PER_SAMPLE >= function->size_bytes * OWN_POINTS;
}

static int by_points(const void *left, const void *right)
{
    const AddressCount *a = left;
    const AddressCount *b = right;
    return (a->points > b->points) - (a->points < b->points);
}

/* Points by image. Naming may reload symbols, which a barely sampled image is not worth. */
static GHashTable *sum_images(const AddressCounts *sampled)
{
    GHashTable *points = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sampled->counts->len; i++) {
        const AddressCount *count = &g_array_index(sampled->counts, AddressCount, i);
        const size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(points, count->image));
        g_hash_table_insert(points, count->image, GSIZE_TO_POINTER(sum + count->points));
    }
    return points;
}

static int by_place(const void *left, const void *right)
{
    const AddressCount *a = left;
    const AddressCount *b = right;
    const uint64_t a_serial = image_module(a->image)->serial;
    const uint64_t b_serial = image_module(b->image)->serial;
    if (a_serial != b_serial)
        return a_serial < b_serial ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

/* Sums the addresses by function. They are sorted, so that each function is looked up once. */
static AddressCounts *sum_functions(const HotCode *hot_code, const AddressCounts *sampled)
{
    g_autoptr(GHashTable) image_points = sum_images(sampled);
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(AddressCount));
    for (guint i = 0; i < sampled->counts->len; i++) {
        const AddressCount *count = &g_array_index(sampled->counts, AddressCount, i);
        const size_t points = GPOINTER_TO_SIZE(g_hash_table_lookup(image_points, count->image));
        if (is_hot(&(AddressCount){.points = points}, sampled->samples[count->profile]))
            g_array_append_vals(counts, count, 1);
    }
    g_array_sort(counts, by_place);

    AddressCounts *functions = address_counts_new();
    const Image *image = NULL;
    Naming naming = {0};
    for (guint i = 0; i < counts->len; i++) {
        AddressCount count = g_array_index(counts, AddressCount, i);
        if (count.image != image || count.address - naming.function_start >= naming.function_size)
            symbolizer_name(hot_code->symbolizer, count.image, count.address, DETAIL_FUNCTION,
                            &naming);
        image = count.image;
        count.address = naming.function_start;
        count.size_bytes = naming.function_size;
        if (count.size_bytes > 0)
            add_count(functions, count);
    }
    return functions;
}

void hot_code_review(HotCode *hot_code, const AddressCounts *sampled)
{
    AddressCounts *functions = sum_functions(hot_code, sampled);
    for (guint i = 0; i < functions->counts->len && hot_code->waiting->len < MAX_WAITING; i++) {
        const AddressCount *function = &g_array_index(functions->counts, AddressCount, i);
        if (is_hot(function, sampled->samples[function->profile]))
            append_count(hot_code->waiting, *function);
    }
    g_array_sort(hot_code->waiting, by_points);
    address_counts_free(functions);
}

bool hot_code_has_work(const HotCode *hot_code)
{
    return hot_code->waiting->len > 0;
}

/*
 * A live history drops the oldest code, and a folder its oldest files, so what is still hot by now
 * is written again.
 */
static void forget_stale(HotCode *hot_code)
{
    const uint32_t fresh_starts = writer_fresh_starts(hot_code->writer);
    if (hot_code->kept_bytes > ALLOWANCE_BYTES || fresh_starts != hot_code->fresh_starts) {
        g_hash_table_remove_all(hot_code->kept);
        hot_code->kept_bytes = 0;
        hot_code->fresh_starts = fresh_starts;
    }
}

static void keep(HotCode *hot_code, const AddressCount *function)
{
    const uint64_t now_ns = clock_now_ns();
    const int64_t earned_bytes =
        (int64_t)(now_ns / NS_PER_BYTE - hot_code->allowed_ns / NS_PER_BYTE);
    hot_code->allowance_bytes = MIN(hot_code->allowance_bytes + earned_bytes, ALLOWANCE_BYTES);
    hot_code->allowed_ns = now_ns;
    g_autofree char *key = code_key(image_module(function->image), function->address);
    if (hot_code->allowance_bytes <= 0 || g_hash_table_contains(hot_code->kept, key))
        return;
    const AddressRange range = {function->address, function->address + function->size_bytes};
    g_autoptr(Code) code = extract_code(hot_code->symbolizer, function->image, range, NULL);
    const size_t size_bytes = code != NULL ? writer_add_code(hot_code->writer, code) : strlen(key);
    if (size_bytes > 0)
        g_hash_table_add(hot_code->kept, g_steal_pointer(&key));
    hot_code->allowance_bytes -= (int64_t)size_bytes;
    hot_code->kept_bytes += size_bytes;
}

void hot_code_work(HotCode *hot_code)
{
    forget_stale(hot_code);
    keep(hot_code, &g_array_index(hot_code->waiting, AddressCount, hot_code->waiting->len - 1));
    g_array_set_size(hot_code->waiting, hot_code->waiting->len - 1);
}
