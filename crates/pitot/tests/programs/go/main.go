// Spends its time on one of the ways between a goroutine's stack and its thread's.
//
// usage: switches WAY [forever]
package main

// #include <time.h>
// void keeps_rbp(void);
// void takes_rbp(void);
// long takes_rbp_too(void);
// void calls_back(void);
import "C"

import (
	"os"
	"runtime"
)

var sink int
var text = make([]byte, 4096)
var done = make(chan int)

func mix(x, round int) int { return x*x ^ x>>7 + round } // LINE mix

//go:noinline
func spin(x int) int {
	for round := 0; round < 200000; round++ {
		x = mix(x, round) // LINE spin
	}
	return x
}

//go:noinline
func plain() { sink = spin(sink) }

//go:noinline
func describe() {
	for round := 0; round < 100; round++ {
		sink += runtime.Stack(text, false)
	}
}

//go:noinline
func descend(depth int) int {
	var room [64]int
	if room[depth%64] = depth; depth == 0 {
		return 0
	}
	return descend(depth-1) + room[7]
}

func climber() { done <- descend(60) }

//go:noinline
func grow() {
	for round := 0; round < 50; round++ {
		go climber()
		<-done
	}
}

//go:noinline
func keeps() { C.keeps_rbp() }

//go:noinline
func first() { C.takes_rbp() }

//go:noinline
func second() { C.takes_rbp_too() }

// The two calls lie at the same depth, so only their C functions tell them apart.
//
//go:noinline
func takes() {
	first()
	second()
}

//export called_back
func called_back() { plain() }

//go:noinline
func back() { C.calls_back() }

func main() {
	way := map[string]func(){
		"plain": plain, "describe": describe, "grow": grow, "keeps": keeps, "takes": takes, "back": back,
	}[os.Args[1]]
	println("ready")
	for len(os.Args) > 2 || C.clock() < C.CLOCKS_PER_SEC/6 {
		way()
	}
}
