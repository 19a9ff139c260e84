// Spins in Go, and then in C that Go has called.
package main

// static volatile unsigned long sink;
// __attribute__((noinline)) void in_c(void) { for (int i = 0; i < 200000; i++) sink += i; }
import "C"
import "time"

var sink int

//go:noinline
func spin() {
	for i := 0; i < 200000; i++ {
		sink += i
	}
}

//go:noinline
func outer() {
	for start := time.Now(); time.Since(start) < 250*time.Millisecond; {
		spin()
		C.in_c()
	}
}

func main() {
	outer()
}
