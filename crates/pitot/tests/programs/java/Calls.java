import java.io.FileInputStream;
import java.io.IOException;

/** Spends its time between methods: in prologues, stubs, adapters, JNI, the JVM and the kernel. */
public class Calls {
    interface Shape {
        int sides();
    }

    static final Shape[] SHAPES = {() -> 3, () -> 4, () -> 5, () -> 6};
    static final byte[] FROM = new byte[1 << 16], TO = new byte[1 << 16];
    static long sink;
    static Object kept;

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void dispatch() {
        for (int i = 0; i < 20000; i++) {
            sink += SHAPES[i & 3].sides();
        }
    }

    static void copy() {
        for (int i = 0; i < 40; i++) {
            System.arraycopy(FROM, i, TO, 0, FROM.length - i);
        }
    }

    static void calculate() {
        for (int i = 1; i < 2000; i++) {
            sink += Math.pow(i, 1.1) + Math.sin(i) + Math.log(i);
        }
    }

    static void fail(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        fail(depth - 1);
    }

    static void recover() {
        for (int i = 0; i < 20; i++) {
            try {
                fail(5);
            } catch (IllegalStateException caught) {
                kept = caught;
            }
        }
    }

    static void allocate() {
        for (int i = 0; i < 200; i++) {
            kept = new int[20][20];
        }
    }

    static void read(FileInputStream zeros) throws IOException {
        for (int i = 0; i < 10; i++) {
            sink += zeros.read(TO);
        }
    }

    public static void main(String[] arguments) throws IOException {
        FileInputStream zeros = new FileInputStream("/dev/zero");
        double end = CpuTime.seconds() + Double.parseDouble(arguments[0]);
        while (CpuTime.seconds() < end) {
            sink += fibonacci(22);
            dispatch();
            copy();
            calculate();
            recover();
            allocate();
            read(zeros);
        }
    }
}
