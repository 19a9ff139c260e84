// Spins below a known chain of calls in a goroutine, while the runtime collects and schedules.
package main

import "time"

var sink int
var garbage [][]byte

//go:noinline
func spin() {
	for i := 0; i < 200000; i++ {
		sink += i
	}
}

//go:noinline
func inner() {
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		spin()
		garbage = nil
		for i := 0; i < 100; i++ {
			garbage = append(garbage, make([]byte, 1000))
		}
	}
}

//go:noinline
func outer(done chan bool) {
	inner()
	done <- true
}

func main() {
	done := make(chan bool)
	go outer(done)
	<-done
}
