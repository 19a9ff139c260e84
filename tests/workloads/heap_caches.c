/* Fills libc's caches, and leaks one block that libc has allocated for it. */
#include <grp.h>
#include <libintl.h>
#include <locale.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int main(void)
{
    setenv("CACHES", "full", 1);
    putenv("MORE=yes");
    setlocale(LC_ALL, "C.UTF-8");
    bindtextdomain("caches", "/nonexistent");
    textdomain("caches");
    const time_t now = time(NULL);
    wchar_t wide[8];
    mbstowcs(wide, "é", 8);
    printf("%s %s %d %d %d\n", gettext("hello"), strerror(9999), localtime(&now)->tm_year,
           getpwuid(0) != NULL, getgrgid(0) != NULL);
    return puts(strdup("a real leak")) < 0;
}
