// Exceptions with known counts, for --calls. It is both a program and a plugin.
#define KEPT __attribute__((noinline))

static volatile long sink;

KEPT void tidy()
{
    sink = sink + 1;
}

struct Guard {
    KEPT ~Guard()
    {
        tidy();
    }
};

KEPT void thrower(int levels)
{
    if (levels == 1)
        throw 1;
    if (levels > 1)
        thrower(levels - 1);
    sink = sink + 1;
}

KEPT void guarded()
{
    const Guard guard;
    thrower(3);
}

KEPT void recover()
{
    volatile char room[8192];
    room[0] = 1;
    sink = room[0];
}

extern "C" KEPT void entry()
{
    for (int i = 0; i < 50; i++) {
        try {
            guarded();
        } catch (int) {
            if (i % 2 == 0)
                recover();
        }
    }
}

int main()
{
    entry();
}
