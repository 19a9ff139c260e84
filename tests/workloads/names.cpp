// Every kind of C++ function that is named in its own way, both inlined and not.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#define INLINED inline __attribute__((always_inline))

static volatile long sink;

namespace shapes
{
namespace
{
struct Private {
    INLINED void touch(long value) const;
};

INLINED void Private::touch(long value) const
{
    sink = sink * value;
}
} // namespace

static INLINED void file_local(long value)
{
    Private().touch(value + sink);
}

template <typename T> struct Box {
    INLINED void fill(T value)
    {
        file_local(value);
    }
};

__attribute__((noinline)) std::string describe(int count)
{
    Box<int>().fill(count);
    std::map<int, std::string> words;
    std::vector<int> order;
    for (int i = 0; i < count; i++) {
        words[i] = std::to_string(i);
        order.push_back(i * 7 % 5);
    }
    if (order.empty())
        throw std::runtime_error("nothing to describe");
    std::sort(order.begin(), order.end(), [](int a, int b) { return a > b; });
    return words[order[0]];
}
} // namespace shapes

int main(int argc, char **)
{
    return shapes::describe(argc).empty();
}
