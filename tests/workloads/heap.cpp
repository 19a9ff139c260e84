// Every form of new and delete, once each. It is a program, or a plugin that a C program loads.
#include <cstdint>
#include <cstdlib>
#include <new>

#define KEPT extern "C" __attribute__((noinline, used))

static inline __attribute__((always_inline)) void *use(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

KEPT void every_form()
{
    const std::align_val_t wide{64};
    operator delete(use(operator new(1)));
    operator delete[](use(operator new[](2)));
    operator delete(use(operator new(4)), 4);
    operator delete[](use(operator new[](8)), 8);
    operator delete(use(operator new(16, std::nothrow)), std::nothrow);
    operator delete[](use(operator new[](32, std::nothrow)), std::nothrow);
    operator delete(use(operator new(64, wide)), wide);
    operator delete[](use(operator new[](128, wide)), wide);
    operator delete(use(operator new(256, wide)), 256, wide);
    operator delete[](use(operator new[](512, wide)), 512, wide);
    operator delete(use(operator new(1024, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](use(operator new[](2048, wide, std::nothrow)), wide, std::nothrow);
    use(nullptr);
}

KEPT void run_out()
{
    const volatile size_t too_much = SIZE_MAX / 4;
    if (use(operator new(too_much, std::nothrow)) != nullptr)
        abort();
    try {
        use(operator new(too_much));
        abort();
    } catch (const std::bad_alloc &) {
    }
}

KEPT void leak_array()
{
    use(new int[250]);
}

KEPT void enter()
{
    every_form();
    run_out();
    leak_array();
    use(nullptr);
}

int main()
{
    enter();
}
