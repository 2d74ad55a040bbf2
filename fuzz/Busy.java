import java.util.*;

/** Spreads its time over interpreted, compiled and inlined code, stubs and native calls. */
public class Busy {
    static volatile long sink;

    static long descend(int depth, List<Integer> numbers) throws Exception {
        if (depth > 0) {
            return descend(depth - 1, numbers) + 1;
        }
        Collections.shuffle(numbers);
        numbers.sort((a, b) -> a - b);
        Object text = Object.class.getMethod("toString").invoke(numbers);
        return String.format("%s %d", text, System.nanoTime()).hashCode();
    }

    public static void main(String[] arguments) throws Exception {
        Thread.currentThread().setName("a name too long for the kernel");
        List<Integer> numbers = new ArrayList<>(Arrays.asList(3, 1, 4, 1, 5, 9, 2, 6));
        System.out.println("ready");
        while (true) {
            sink += descend(5, numbers);
        }
    }
}
