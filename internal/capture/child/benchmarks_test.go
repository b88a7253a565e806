package child

import (
	"strings"
	"testing"
)

func TestOnlyBenchmarkLinesAreKept(t *testing.T) {
	output := "token=secret\ngoos: linux\npkg: shop\n" +
		"BenchmarkA-2 \t" + strings.Repeat(".", 3*maxOutputLine) + "\ncpu: secret\nsecret  10\t5 ns/op\n" +
		"--- BENCH: BenchmarkA-2\n    a_test.go:9: secret\nBenchmarkB-2 \tsecret"
	const want = "goos: linux\npkg: shop\nBenchmarkA-2\t10\t5 ns/op\n--- FAIL: BenchmarkB-2\n"
	for _, size := range []int{1, 7, len(output)} {
		var kept strings.Builder
		f := &benchmarkFilter{kept: &kept}
		for i := 0; i < len(output); i += size {
			_, _ = f.Write([]byte(output[i:min(len(output), i+size)]))
		}
		if f.finish(); kept.String() != want {
			t.Errorf("in writes of %d bytes: got %q, want %q", size, kept.String(), want)
		}
	}
}
