import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Loads, compiles, deoptimises and unloads class after class. Each is a copy of Job00000 under a
 * new number, and runs in a thread of the same name, so any frame in the wrong thread is misnamed.
 */
public class Churn extends ClassLoader {
    public static void main(String[] arguments) throws Exception {
        byte[] file = Files.readAllBytes(Paths.get("Job00000.class"));
        String template = new String(file, StandardCharsets.ISO_8859_1);
        int count = Integer.parseInt(arguments[0]);
        for (int number = 1; number <= count; number++) {
            String name = String.format("Job%05d", number);
            byte[] copy = template.replace("Job00000", name).getBytes(StandardCharsets.ISO_8859_1);
            Class<?> loaded = new Churn().defineClass(name, copy, 0, copy.length);
            Thread thread = new Thread((Runnable) loaded.getConstructor().newInstance(), name);
            System.out.println(name);
            thread.start();
            thread.join();
            if (number % Integer.parseInt(arguments[1]) == 0) {
                System.gc();
            }
        }
        System.out.println(ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
