// A leaf without a frame, under more frames than a small copy of the stack holds.
package main

var sink uint

//go:noinline
func spin(x uint) uint {
	for round := 0; round < 200000; round++ {
		x = x*x ^ x>>7
	}
	return x
}

//go:noinline
func descend(depth int) uint {
	if depth == 1 {
		return spin(sink+3) + 1
	}
	return descend(depth-1) + 1
}

func main() {
	for round := 0; round < 1200; round++ {
		sink += descend(40)
	}
}
