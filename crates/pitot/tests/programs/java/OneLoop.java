/** Never leaves its one loop, so that compiled code can only be entered in the middle of it. */
public class OneLoop {
    static long sink;

    public static void main(String[] arguments) {
        double end = CpuTime.seconds() + Double.parseDouble(arguments[0]);
        long x = 12345;
        for (long i = 0; (i & 0x3fffff) != 0 || CpuTime.seconds() < end; i++) {
            x = x * x ^ x >>> 7;
        }
        sink = x;
    }
}
