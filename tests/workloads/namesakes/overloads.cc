// Overloads that call one another, of each kind of linkage, and two lambdas.
#include "spin.h"

#define KEEP __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

volatile unsigned long sink;

KEEP void parse(double value)
{
    SPIN(1) + (unsigned long)value;
}

KEEP void parse(const char *text)
{
    SPIN(1);
    parse(*text * 1.0);
    sink = 0;
}

namespace
{
INLINE void scale(unsigned long)
{
    SPIN(1);
}

INLINE void scale(int)
{
    SPIN(1);
    scale(1UL);
}
} // namespace

struct Table {
    KEEP void find() const
    {
        SPIN(1);
    }
    KEEP void find()
    {
        SPIN(1);
        static_cast<const Table *>(this)->find();
        sink = 0;
    }
};

KEEP void unique(int value)
{
    SPIN(1) + value;
}

int main(int count, char **words)
{
    parse(words[0]);
    scale(count);
    Table().find();
    unique(count);
    auto inner = []() __attribute__((always_inline)) { SPIN(1); };
    auto outer = [&]() __attribute__((always_inline)) {
        SPIN(1);
        inner();
    };
    outer();
    return 0;
}
