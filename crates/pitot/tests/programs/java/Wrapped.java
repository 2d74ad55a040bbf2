/**
 * Nearly all the time is in `divide`, which has no safepoint. The next safepoint is in `settle`,
 * which costs next to nothing. The compiler inlines both, and `both`, into `repeat`.
 */
public class Wrapped {
    static long sink;

    static long divide(long x) {
        return x + Long.MAX_VALUE / (x & 0xff | 3) / (x & 0xf0 | 5) / (x & 0x0f | 9);
    }

    static long settle(long x) {
        for (long left = x & 1; left >= 0; left--) {
            x ^= left;
        }
        return x;
    }

    static long both(long x) {
        return settle(divide(divide(divide(x))));
    }

    static long repeat(long x) {
        for (int round = 0; round < 500; round++) {
            x = both(x + round);
        }
        return x;
    }

    public static void main(String[] arguments) {
        for (int call = 0; ; call++) {
            sink += repeat(sink);
            if (call == 10000) {
                System.out.println("compiled");
            }
        }
    }
}
