// A function inlined into one whose name looks like a C compiler's fragment.
package main

import "os"

func step(value int) int {
	return value*31 + value>>7
}

//go:noinline
func cold(turns int) int {
	value := 1
	for i := 0; i < turns; i++ {
		value = step(value)
	}
	return value
}

func main() {
	os.Exit(cold(len(os.Args)) & 1)
}
