/**
 * main > recurse, 21 deep > loop > leaf, for the given seconds of CPU time. The leaf does 24 of
 * every 32 steps, and each step needs the last one's result.
 */
public class Chain {
    static long sink;

    static long leaf(long x) {
        x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
        x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
        x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
        x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
        x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
        x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
        return x * x ^ x >>> 7;
    }

    // Java 8 has no safepoint in a loop over an int, so after attaching it could not be seen.
    static long loop(long x) {
        for (long i = 0; i < 5000; i++) {
            x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
            x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7; x = x * x ^ x >>> 7;
            x = leaf(x);
        }
        return x;
    }

    static long recurse(int depth, long x) {
        return depth == 1 ? loop(x) : recurse(depth - 1, x) + 1;
    }

    public static void main(String[] arguments) {
        double end = CpuTime.seconds() + Double.parseDouble(arguments[0]);
        System.out.println("started with " + System.getProperty("mine"));
        while (CpuTime.seconds() < end) {
            for (int i = 0; i < 32; i++) {
                sink += recurse(21, sink + 12345);
            }
        }
    }
}
