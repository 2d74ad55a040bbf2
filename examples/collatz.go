// Finds the start below 300,000 that takes the most steps to reach 1.
package main

func next(n int) int {
	if n%2 == 0 {
		return n / 2
	}
	return 3*n + 1
}

func main() {
	best, most := 1, 0
	for start := 1; start < 300000; start++ {
		steps := 0
		for n := start; n != 1; n = next(n) {
			steps++
		}
		if steps > most {
			best, most = start, steps
		}
	}
	println(best)
}
