import java.util.concurrent.locks.LockSupport;

/** Sleeps for 1.5 s beside forty parked threads, or with an argument reads its input. */
public class Nap {
    static void doze() throws Exception { Thread.sleep(1500); }
    static void listen() throws Exception { System.in.read(); }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 40; i++) Waits.start("idle", () -> { for (;;) LockSupport.park(); });
        new java.io.File("ready").createNewFile();
        if (arguments.length > 0) listen();
        else doze();
    }
}
