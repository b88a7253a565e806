package procfile

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadSeesEachVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stat")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, size := range []int{0, 128, 5000, 3, maxSize} {
		want := strings.Repeat("x", size)
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := file.Read(); (err != nil) != (size == maxSize) || err == nil && string(got) != want {
			t.Errorf("%d bytes: got %d, %v", size, len(got), err)
		}
	}
}

func TestValue(t *testing.T) {
	text := []byte("anon_thp 1\nanon 2\nRssAnon:\t   3 kB\nhuge 18446744073709551615\nsigned -1\nbare \nlast 4")
	for key, want := range map[string]int64{"anon": 2, "RssAnon:": 3, "huge": math.MaxInt64, "last": 4, "signed": 0, "bare": 0, "thp": 0} {
		if got, ok := Value(text, key); got != want || ok != (want != 0) {
			t.Errorf("%s: got %d, %t; want %d", key, got, ok, want)
		}
	}
}
