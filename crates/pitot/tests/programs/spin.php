<?php
// Runs a loop that the JIT compiles, and that calls C now and then.
function churn(int $x): int {
    for ($i = 0; $i < 200000; $i++) {
        $x = ($x * 31 + $i) % 65521;
        if ($i % 8 == 0) $x ^= crc32("number $i") & 255;
    }
    return $x;
}

while (getrusage()["ru_utime.tv_usec"] < 200000) churn(1);
echo getmypid();
