package vet

import (
	"slices"
	"testing"
)

func TestEscapeSentences(t *testing.T) {
	const output = `# example.com/p
./a.go:3:6: can inline f with cost 4 as: func() {  }
../p/a.go:4:2: buf escapes to heap in f:
../p/a.go:4:2:   flow: {heap} ← &buf:
../p/a.go:4:2:     from buf (address-of) at ../p/a.go:5:12
../p/a.go:4:2:     from (*T).Read(r, buf[:]) (call parameter) at ../p/a.go:5:8
../p/a.go:4:2: moved to heap: buf
./a.go:4:9: "text" escapes to heap in f:
./a.go:4:9:     from "text" (spill) at ./a.go:4:9
./a.go:4:20: n escapes to heap:
./a.go:4:20:     from n (captured by a closure) at ./a.go:4:9
./a.go:4:20:     from return func literal (return) at ./a.go:4:9
./a.go:4:30: make([]byte, 1048576) escapes to heap in f:
./a.go:4:30:     from make([]byte, 1048576) (too large for stack) at ./a.go:4:30
./a.go:4:40: x escapes to heap in f:
./a.go:4:40:     from go g(x) (new in a later release) at ./a.go:4:30
/go/src/slices/a.go:4:1: other escapes to heap in g:
`
	want := []string{
		"buf escapes to the heap because it is passed to (*T).Read",
		"n escapes to the heap because a closure that captures it is returned",
		"make([]byte, 1048576) escapes to the heap because it is too large for the stack",
		"x escapes to the heap because of go g(x) (new in a later release)",
	}
	var got []string
	for _, e := range parseEscapes(output, []string{"/src/p/aa.go", "/src/p/a.go"})[Line{"/src/p/a.go", 4}] {
		got = append(got, e.sentence())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
