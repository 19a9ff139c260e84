#include "keyboard_layouts.h"

#include <glib.h>

#include "input.h"

#define FIRST_FULL_WIDTH 0xff01
#define LAST_FULL_WIDTH 0xff5e

/* Each character of `typed` is on the key that has the same place in `latin`. */
static const struct {
    const char *latin;
    const char *typed;
} rows[] = {
    /* Russian, and then the letters that differ in Ukrainian and Belarusian */
    {"qwertyuiop[]asdfghjklzxcvbnm,.", "йцукенгшщзхъфывапролдячсмитьбю"},
    {"QWERTYUIOP{}ASDFGHJKLZXCVBNM<>", "ЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЯЧСМИТЬБЮ"},
    {"s]oSO", "іїўІЎ"},
    /* Greek */
    {"qwertyuiopasdfghjklzxcvbnm", ";ςερτυθιοπασδφγηξκλζχψωβνμ"},
    {"ERTYUIOPASDFGHJKLZXCVBNM", "ΕΡΤΥΘΙΟΠΑΣΔΦΓΗΞΚΛΖΧΨΩΒΝΜ"},
    /* Hebrew */
    {"ertyuiopasdfghjklzxcvbnm,.", "קראטוןםפשדגכעיחלךזסבהנמצתץ"},
    /* Arabic */
    {"qwertyuiop[]asdfghjklzxcvnm,./?", "ضصثقفغعهخحجدشسيبلاتنمئءؤرىةوزظ؟"},
    /* Korean */
    {"qwertyuiopasdfghjklzxcvbnm", "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ"},
    {"QWERTOP", "ㅃㅉㄸㄲㅆㅒㅖ"},
    /* The punctuation of Chinese and Japanese input methods */
    {" ./-[][]<>", "\u3000。・ー「」【】《》"},
};

int keyboard_latin_key(int key)
{
    if (key < INPUT_CHARACTER)
        return key;
    const gunichar character = (gunichar)(key - INPUT_CHARACTER);
    if (character >= FIRST_FULL_WIDTH && character <= LAST_FULL_WIDTH)
        return '!' + (int)(character - FIRST_FULL_WIDTH);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *found = g_utf8_strchr(rows[i].typed, -1, character);
        if (found != NULL)
            return rows[i].latin[g_utf8_pointer_to_offset(rows[i].typed, found)];
    }
    return key;
}
