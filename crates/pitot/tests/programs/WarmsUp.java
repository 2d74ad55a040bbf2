import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Does the same work again and again, for the CPU seconds in its argument. Only the JIT changes it. */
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

    public static void main(String[] arguments) {
        long end = (long) (Double.parseDouble(arguments[0]) * 1e9), sum = 0;
        for (int request = 0; request % 64 != 0 || ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end; request++) {
            sum += serve(request);
        }
        System.out.println(sum);
    }
}
