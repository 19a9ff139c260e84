#include "parameters.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#include "../tables/plain_name.h"

#define MAX_TYPE_DEPTH 32

static Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static const char *usual_spelling(const char *name)
{
    static const char *const pairs[][2] = {
        {"short int", "short"},         {"short unsigned int", "unsigned short"},
        {"long int", "long"},           {"long unsigned int", "unsigned long"},
        {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (strcmp(name, pairs[i][0]) == 0)
            return pairs[i][1];
    return name;
}

/* What a type adds to the one that it is built on; NULL if it is not built on another. */
static const char *modifier(int tag)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_array_type:
        return "[]";
    case DW_TAG_subroutine_type:
        return "()";
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

static void append_type(GString *text, Dwarf_Die *parameter)
{
    const gssize start = (gssize)text->len;
    const char *name = "void";
    const char *alias = "?";
    Dwarf_Die type = *parameter;
    for (uint32_t depth = 0; depth < MAX_TYPE_DEPTH && type_of(&type, &type) != NULL; depth++) {
        const char *own = dwarf_diename(&type);
        const char *added = modifier(dwarf_tag(&type));
        if (added == NULL) {
            name = own != NULL ? usual_spelling(own) : alias;
            break;
        }
        alias = own != NULL ? own : alias;
        /* That a parameter is itself const is no part of the function's type. */
        if (added[0] != ' ' || (gssize)text->len > start)
            g_string_insert(text, start, added);
    }
    g_string_insert_len(text, start, name, (gssize)strnlen(name, PLAIN_NAME_MAX_BYTES));
}

char *dwarf_parameters(Dwarf_Die *function)
{
    GString *text = g_string_new("(");
    g_autoptr(GString) object = g_string_new(NULL);
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); end == 0 && text->len < PLAIN_NAME_MAX_BYTES;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        if (!dwarf_hasattr_integrate(&child, DW_AT_artificial))
            append_type(g_string_append(text, text->len > 1 ? ", " : ""), &child);
        else if (object->len == 0)
            append_type(object, &child);
    }
    g_string_append(text, g_str_has_suffix(object->str, " const*") ? ") const" : ")");
    return g_string_free(text, false);
}
