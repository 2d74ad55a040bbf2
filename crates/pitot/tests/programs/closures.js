// Two callers, each with a closure of its own that is made anew for every call, amid garbage.
let kept;

function churn(x) {
  kept = new Array(400).fill(x);
  return x;
}

const makeLeft = (n) => function left(x) {
  for (let i = 0; i < n; i++) x = (x * 31 + i) & 0xffff;
  return x;
};

const makeRight = (n) => (x) => {
  for (let i = 0; i < n; i++) x = (x * 33 + i) & 0xffff;
  return x;
};

function first(x) {
  return makeLeft(3000)(x) + 1;
}

const holder = {
  "zweite_ü→"(x) {
    return makeRight(3000)(x) + 1;
  },
};

const start = process.cpuUsage();
for (let x = 1; process.cpuUsage(start).user < 4e5; ) {
  for (let i = 0; i < 50; i++) x = churn(holder["zweite_ü→"](churn(first(x))));
}
