import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Does the same work again and again, so that only the JIT changes it. Runs for the CPU seconds in
 * its argument, and longer where the JIT is slow.
 */
public class WarmsUp {
    static final Pattern FIELD = Pattern.compile("([a-z]+)=(\\d+)");

    static int serve(int request) {
        StringBuilder text = new StringBuilder();
        for (int field = 0; field < 200; field++) {
            text.append("key").append((char) ('a' + field % 26)).append('=').append(request % 1000 * field).append(' ');
        }
        Map<String, Integer> sums = new TreeMap<>();
        for (Matcher found = FIELD.matcher(text); found.find(); ) {
            sums.merge(found.group(1), Integer.parseInt(found.group(2)), Integer::sum);
        }
        return sums.toString().length();
    }

    static double compiledBefore, lastBusy;

    /** Once the JIT has been all but quiet for the last three fifths of the work. */
    static boolean isDone(double leastSeconds) {
        double compiling = ManagementFactory.getCompilationMXBean().getTotalCompilationTime() / 1e3;
        double working = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
        if (compiling > compiledBefore + 0.1 * working) {
            compiledBefore = compiling;
            lastBusy = working;
        }
        return working > Math.max(leastSeconds, 2.5 * Math.max(compiling, lastBusy));
    }

    public static void main(String[] arguments) {
        double leastSeconds = Double.parseDouble(arguments[0]);
        long sum = 0;
        for (int request = 0; request % 64 != 0 || !isDone(leastSeconds); request++) {
            sum += serve(request);
        }
        System.out.println(sum);
    }
}
