package child

import (
	"strings"
	"testing"
)

func TestCrashFilter(t *testing.T) {
	const stack = "goroutine 1 [running]:\nmain.(*T).f({0x1?, 0x2}, ...)\n\t/app/main.go:9 +0x1d\n"
	const refused = "runtime: out of memory: cannot allocate 8-byte block (9 in use)\nfatal error: out of memory\n"
	for _, test := range []struct{ stderr, want string }{
		{"token=secret\n" + stack, ""},
		{"token=secret\npanic: boom\n\nlogin(secret)\n" + stack + "\tsecret\n", "panic: boom\n" + stack},
		{"loading... panic: a\n\tpanic: b\n\n" + stack, "panic: a\n\tpanic: b\n" + stack},
		{"panic: caught\n" + stack + refused + "\n" + stack, refused + stack},
		{"panic: old\n" + strings.Repeat("served\n", crashLines) + stack, "panic: old\n"},
	} {
		var f crashFilter
		for i := range len(test.stderr) {
			_, _ = f.Write([]byte{test.stderr[i]})
		}
		if string(f.kept) != test.want {
			t.Errorf("%.80q: got %q, want %q", test.stderr, f.kept, test.want)
		}
	}
}
