/*
 * Usage: plugin_host plain|deepbind|dlmopen PLUGIN ROUNDS
 * Each round opens plugin_guest.cpp in that way, lets it work, and closes it. Blocks cross between
 * the two wherever they share a libc, and the host frees or hands over all that it allocates.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static void *host_make(void)
{
    return calloc(1, 10000);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const bool apart = strcmp(argv[1], "dlmopen") == 0;
    const int flags = RTLD_LAZY | (strcmp(argv[1], "deepbind") == 0 ? RTLD_DEEPBIND : 0);
    for (long round = strtol(argv[3], NULL, 10); round > 0; round--) {
        void *plugin = apart ? dlmopen(LM_ID_NEWLM, argv[2], flags) : dlopen(argv[2], flags);
        if (plugin == NULL) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        void *(*work)(void *) = (void *(*)(void *))dlsym(plugin, "guest_work");
        void *made = work(apart ? NULL : host_make());
        free(made);
        dlclose(plugin);
    }
    return 0;
}
