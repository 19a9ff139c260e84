// The plugin of plugin_host.c. It leaks 7 bytes when it is loaded, and 500 for each piece of work.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

extern "C" void *library_grow(void *block);

static void *volatile kept;
static std::jmp_buf back;

extern "C" {

__attribute__((constructor)) static void guest_load()
{
    kept = std::malloc(7);
}

static void guest_leak()
{
    kept = new char[500];
    delete new long;
}

static void guest_jump()
{
    std::longjmp(back, 1);
}

// Takes over the host's block, if there is one, and gives the host another to free.
void *guest_work(void *block)
{
    std::puts("working");
    if (setjmp(back) == 0)
        guest_jump();
    guest_leak();
    void *grown = library_grow(block);
    std::free(grown);
    return grown != nullptr ? std::malloc(900) : nullptr;
}
}
