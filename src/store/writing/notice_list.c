#include "notice_list.h"

/* From this length on, the list takes no notice that resembles one that it has. */
#define CROWDED_LENGTH 64
/* Two texts resemble each other if they start or end with the same so many bytes. */
#define SHARED_BYTES 24

static const Notice LEFT_OUT = {
    "There were too many notices to keep, so some are left out; --log FILE lists them all.", true};

static bool resembles(const char *a, const char *b)
{
    const size_t a_length = strlen(a);
    const size_t b_length = strlen(b);
    return MIN(a_length, b_length) >= SHARED_BYTES &&
           (memcmp(a, b, SHARED_BYTES) == 0 ||
            strcmp(a + a_length - SHARED_BYTES, b + b_length - SHARED_BYTES) == 0);
}

static bool contains(const json_t *list, const json_t *notice)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(notice, json_array_get(list, i)))
            return true;
    return false;
}

static bool has_room_for(const json_t *list, const char *text)
{
    const size_t count = json_array_size(list);
    for (size_t i = 0; count >= CROWDED_LENGTH && i < count; i++)
        if (resembles(text, meta_decode_notice(json_array_get(list, i)).text))
            return false;
    return count < MAX_NOTICES - 1; /* the last place is for LEFT_OUT */
}

bool notice_list_add(json_t *list, const Notice *notice)
{
    g_autoptr(json_t) json = meta_encode_notice(notice);
    if (contains(list, json))
        return false;
    g_debug("notice: %s", notice->text);
    if (has_room_for(list, notice->text))
        return json_array_append(list, json) == 0;
    g_autoptr(json_t) left_out = meta_encode_notice(&LEFT_OUT);
    return !contains(list, left_out) && json_array_append(list, left_out) == 0;
}
