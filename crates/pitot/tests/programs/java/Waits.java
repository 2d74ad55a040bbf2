import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Has a thread in each kind of wait. Arguments: the rounds, the milliseconds of each, and a number
 * of quick rounds to run first, with other threads, for the compiler's sake.
 */
public class Waits {
    static class Account {
        synchronized void inMethod() { entries++; }
        static synchronized void inStatic() { entries++; }
    }
    static class Ledger {}
    static class Mailbox {}
    static class Ticket {}

    static final Account account = new Account();
    static final Ledger ledger = new Ledger();
    static final Mailbox mailbox = new Mailbox();
    static final Ticket ticket = new Ticket();
    static final ReentrantLock lock = new ReentrantLock(), guard = new ReentrantLock();
    static final Condition condition = guard.newCondition();
    static final SynchronousQueue<Object> queue = new SynchronousQueue<>();
    static volatile CountDownLatch latch;
    static volatile FutureTask<Object> future;
    static volatile Thread napper;
    static InputStream socket, fifo;
    static OutputStream toSocket, toFifo;
    static int entries, millis;

    static void inBlock() { synchronized (Waits.class) { synchronized (ledger) { entries++; } } }
    static void inWait() throws Exception { synchronized (mailbox) { mailbox.wait(millis); } }
    static void inSleep() throws Exception { Thread.sleep(millis); }
    static void inPark() { LockSupport.parkNanos(ticket, millis * 1000000L); }
    static void inBarePark() { LockSupport.parkNanos(millis * 1000000L); }
    static void inLock() { lock.lock(); lock.unlock(); }
    static void inCondition() throws Exception { guard.lock(); condition.awaitNanos(millis * 1000000L); guard.unlock(); }
    static void inLatch() throws Exception { latch.await(); }
    static void inFuture() throws Exception { future.get(); }
    static void inQueue() throws Exception { queue.take(); }
    static void inJoin() throws Exception { napper.join(); }
    static void inSocket() throws Exception { socket.read(); }
    static void inFifo() throws Exception { fifo.read(); }

    interface Step { void run() throws Exception; }

    public static void main(String[] arguments) throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        socket = new Socket(server.getInetAddress(), server.getLocalPort()).getInputStream();
        toSocket = server.accept().getOutputStream();
        toFifo = new FileOutputStream(new java.io.RandomAccessFile("fifo", "rw").getFD());
        fifo = new FileInputStream("fifo");
        if (arguments.length > 2) run("warmer", Integer.parseInt(arguments[2]), 1);
        run("waiter", Integer.parseInt(arguments[0]), Integer.parseInt(arguments[1]));
        // pitot can name an object only while the JVM is there.
        Thread.sleep(300);
    }

    static void run(String name, int rounds, int length) throws Exception {
        millis = length;
        Step[] steps = {
            account::inMethod, Account::inStatic, Waits::inBlock, Waits::inWait, Waits::inSleep, Waits::inPark, Waits::inBarePark,
            Waits::inLock, Waits::inCondition, Waits::inLatch, Waits::inFuture, Waits::inQueue, Waits::inJoin,
            Waits::inSocket, Waits::inFifo,
        };
        Semaphore done = new Semaphore(0);
        Semaphore[] starts = new Semaphore[steps.length];
        for (int i = 0; i < steps.length; i++) {
            Step step = steps[i];
            Semaphore start = starts[i] = new Semaphore(0);
            start(name, () -> {
                for (;; done.release()) {
                    start.acquire();
                    step.run();
                }
            });
        }
        for (int round = rounds; round > 0; round--) {
            latch = new CountDownLatch(1);
            future = new FutureTask<>(() -> null);
            napper = start("napper", () -> { latch.await(); return null; });
            lock.lock();
            synchronized (account) {
                synchronized (ledger) {
                    synchronized (Account.class) {
                        for (Semaphore start : starts) start.release();
                        Thread.sleep(millis);
                    }
                }
            }
            lock.unlock();
            latch.countDown();
            future.run();
            queue.put(ticket);
            toSocket.write(0);
            toFifo.write(0);
            done.acquire(steps.length);
            napper.join();
        }
    }

    static Thread start(String name, Callable<Object> work) {
        Thread thread = new Thread(new FutureTask<>(work), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
