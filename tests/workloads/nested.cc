// Spins below a std::function, in a thread, and throws as it goes.
#include <ctime>
#include <functional>
#include <stdexcept>
#include <thread>

static volatile long sink;

extern "C" __attribute__((noinline)) void spin()
{
    for (long i = 0; i < 200000; i++)
        sink = i;
    throw std::runtime_error("again");
}

extern "C" __attribute__((noinline)) void inner()
{
    while (std::clock() < CLOCKS_PER_SEC / 5) {
        try {
            spin();
        } catch (const std::exception &) {
            sink = 0;
        }
    }
}

extern "C" __attribute__((noinline)) void outer()
{
    inner();
    sink = 1;
}

int main()
{
    std::thread(std::function<void()>([] { outer(); })).join();
}
