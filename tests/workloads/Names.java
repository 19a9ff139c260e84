/** Spins in jitHotLoop for a second. */
public class Names {
    static long jitHotLoop(long value) {
        for (int i = 0; i < 1000000; i++) value = value * 31 + (value >> 7);
        return value;
    }

    public static void main(String[] arguments) {
        long value = 1;
        for (long end = System.nanoTime() + 1000000000L; System.nanoTime() < end; )
            value = jitHotLoop(value);
        System.out.println(value);
    }
}
