// Runs one method through all the JIT's tiers, then one that is precompiled.
namespace Demo;

class Spin {
    static long Churn(long x) {
        for (int i = 0; i < 200000; i++) x = (x * 31 + i) % 65521;
        return x;
    }

    static void Main() {
        long x = 1;
        while (System.Environment.CpuUsage.UserTime.TotalSeconds < 0.3) x = Churn(x);
        System.Numerics.BigInteger.Pow(x | 3, 30000);
        System.Console.WriteLine(System.Environment.ProcessId);
    }
}
