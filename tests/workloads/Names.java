/** Spins in jitHotLoop for about a second of CPU time. */
public class Names {
    static long jitHotLoop(long value) {
        for (int i = 0; i < 1000000; i++) value = value * 31 + (value >> 7);
        return value;
    }

    public static void main(String[] arguments) {
        long value = 1;
        for (int round = 0; round < 800; round++)
            value = jitHotLoop(value);
        System.out.println(value);
    }
}
