/* The types of options' values, each with the type of its field. */
#pragma once

#include "options.h"

extern const ValueType value_flag;        /* bool */
extern const ValueType value_text;        /* char * */
extern const ValueType value_joined;      /* char *, which grows by a comma and the value */
extern const ValueType value_list;        /* char **, which grows by each item between commas */
extern const ValueType value_texts;       /* char **, which grows by one, commas and all */
extern const ValueType value_label_tests; /* GArray * of LabelFilter, which grows by one */
extern const ValueType value_folders;     /* char **, which grows by one */
extern const ValueType value_number;      /* uint64_t, like the next four */
extern const ValueType value_frequency;   /* in hertz */
extern const ValueType value_duration;    /* in nanoseconds */
extern const ValueType value_age;         /* the same, but it insists on a clear unit */
extern const ValueType value_size;        /* in bytes */
extern const ValueType value_percent;     /* double */
extern const ValueType value_pids;        /* GArray * of int32_t */
extern const ValueType value_addresses;   /* AddressRange */
extern const ValueType value_theme;       /* Theme * */
extern const ValueType value_conditions;  /* GPtrArray * of Condition, which grows by one */

/* Sets `index` to the position of `text` in the NULL-terminated `names`, ignoring case. A NULL text
 * leaves it unchanged. `what` names the kind of value in the error message. */
bool value_choose(const char *what, const char *text, const char *const *names, uint32_t *index,
                  GError **error);
