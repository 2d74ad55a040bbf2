/** The class that Churn copies. */
public class Job00000 implements Runnable {
    static long sink;

    static long inner(long x, int round) {
        for (int i = 0; i < 100; i++) {
            x = x * x ^ x >>> 7;
        }
        // Compiled code leaves out a branch that has never been taken, and is discarded for it.
        return round == 20000 ? x + 1 : round == 30000 ? x + 2 : x;
    }

    static long outer(int round) {
        return inner(sink + 12345, round);
    }

    public void run() {
        long end = System.nanoTime() + 40_000_000;
        for (int round = 0; round < 40000 || System.nanoTime() < end; round++) {
            sink += outer(round);
        }
    }
}
