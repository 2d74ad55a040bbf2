/** Threads whose names the kernel cannot hold, making work for the compilers and the collector. */
public class Threads {
    static void work(double seconds) {
        Object[] kept = new Object[10000];
        double end = CpuTime.seconds() + seconds;
        while (CpuTime.seconds() < end) {
            for (int i = 0; i < kept.length; i++) {
                kept[i] = Integer.toString(i);
            }
        }
    }

    public static void main(String[] arguments) {
        new Thread(() -> work(0.3), "a-long-name-for-worker-1").start();
        new Thread(() -> work(0.3), "a-long-name-for-\u5de5\u4eba").start();
        work(0.3);
    }
}
