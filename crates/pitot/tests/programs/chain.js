// outer > middle > inner, for about a second of CPU time.
function inner(x) {
  for (let i = 0; i < 100000; i++) x = (Math.imul(x, x) ^ (x >>> 7)) + i | 0;
  return x;
}

function middle(depth, x) {
  return depth === 0 ? inner(x) : middle(depth - 1, x) + 1;
}

function outer() {
  let x = 1;
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 1e6) for (let i = 0; i < 20; i++) x = middle(3, x);
}

console.log(`/tmp/perf-${process.pid}.map`);
outer();
