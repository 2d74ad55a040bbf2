"""Python that calls C, for the manual's examples."""

import zlib


def tally(text: bytes) -> int:
    total = 0
    for byte in text:
        total = (total * 31 + byte) % 65521
    return total


def pack(text: bytes) -> int:
    return len(zlib.compress(text))


def main() -> None:
    text = " ".join(str(n * n) for n in range(5000)).encode()
    print(sum(tally(text) + pack(text) for _ in range(80)))


main()
