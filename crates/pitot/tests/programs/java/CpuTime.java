import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** The thread's own CPU time, so that a busy machine does not move a test's answer. */
class CpuTime {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    static double seconds() {
        return THREADS.getCurrentThreadCpuTime() * 1e-9;
    }
}
