import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/** Stops a busy thread with "collections" or "dumps", and prints the seconds spent collecting. */
public class Stops {
    static class Ticket {}

    static volatile long spins;
    static Object[] list;

    static Object descend(int depth) throws Exception {
        if (depth == 0) Thread.sleep(Long.MAX_VALUE);
        return descend(depth - 1);
    }

    static void parkOnce() { for (Ticket ticket = new Ticket();;) LockSupport.park(ticket); }

    static double collected() {
        double seconds = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            seconds += collector.getCollectionTime() / 1e3;
        }
        return seconds;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 400000; i++) list = new Object[] {list};
        // They make a dump long. JDK 8 also walks them before a collection, which its counters do not yet show.
        for (int i = 0; i < 20 && arguments[0].equals("dumps"); i++) Waits.start("deep", () -> descend(1000));
        double before = collected();
        Thread.sleep(200);
        Waits.start("spinner", () -> { for (;;) spins++; });
        for (int round = 0; round < 10; round++) {
            // The JVM's counters tell only of its last collection, so pitot needs time for each.
            Thread.sleep(arguments[0].equals("collections") ? 350 : 100);
            // The collection moves its blocker before pitot can read that. A reading in the middle
            // of one gives no name, so each round has its own try.
            Waits.start("parked", () -> { parkOnce(); return null; });
            Thread.sleep(25);
            if (arguments[0].equals("collections")) System.gc();
            else Thread.getAllStackTraces();
        }
        System.out.println(collected() - before);
        Thread.sleep(300);
    }
}
