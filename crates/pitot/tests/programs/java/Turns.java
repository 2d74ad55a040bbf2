import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Waits in one method for two locks in turn, about a millisecond each, and prints the first one's
 * share of the time. Arguments: "monitors" or "locks", the rounds, and "garbage" to make some.
 */
public class Turns {
    static class Left {}
    static class Right {}

    static final Semaphore held = new Semaphore(0), passed = new Semaphore(0);
    static volatile Object garbage;

    static void with(Object lock, Runnable work) {
        if (lock instanceof Lock) {
            ((Lock) lock).lock();
            work.run();
            ((Lock) lock).unlock();
        } else {
            synchronized (lock) { work.run(); }
        }
    }

    static long pass(Object lock) {
        held.acquireUninterruptibly();
        long start = System.nanoTime();
        with(lock, Thread::currentThread);
        long waited = System.nanoTime() - start;
        passed.release();
        return waited;
    }

    static long passLeft(Object lock) { return pass(lock); }
    static long passRight(Object lock) { return pass(lock); }

    static void hold(Object lock, long nanos) {
        with(lock, () -> { held.release(); LockSupport.parkNanos(nanos); });
        passed.acquireUninterruptibly();
    }

    public static void main(String[] arguments) throws Exception {
        boolean monitors = arguments[0].equals("monitors"), litters = arguments.length > 2;
        Object left = monitors ? new Left() : new ReentrantLock(true);
        Object right = monitors ? new Right() : new ReentrantLock(false);
        Waits.start("holder", () -> {
            for (;;) {
                hold(left, 700000);
                hold(right, 1300000);
                if (litters) garbage = new byte[200000];
            }
        });
        double onLeft = 0, onRight = 0;
        for (int round = Integer.parseInt(arguments[1]); round > 0; round--) {
            onLeft += passLeft(left);
            onRight += passRight(right);
        }
        System.out.println(onLeft / (onLeft + onRight));
        Thread.sleep(300);
    }
}
