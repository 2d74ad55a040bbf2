import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Four tellers queue for a ledger that is held during a slow write. Forty threads have no work. */
public class Bank {
    static class Ledger {
        synchronized void post() throws InterruptedException {
            Thread.sleep(5);
        }
    }

    static Void serve(Ledger ledger) throws InterruptedException {
        for (int customer = 0; customer < 100; customer++) {
            ledger.post();
        }
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService spare = Executors.newFixedThreadPool(40);
        for (int i = 0; i < 40; i++) {
            spare.submit(() -> {});
        }
        Ledger ledger = new Ledger();
        ExecutorService tellers = Executors.newFixedThreadPool(4);
        tellers.invokeAll(java.util.Collections.nCopies(4, () -> serve(ledger)));
        tellers.shutdown();
        spare.shutdown();
    }
}
