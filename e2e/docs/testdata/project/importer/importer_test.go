package importer

import (
	"testing"
	"time"

	"example.com/project/internal/search"
)

func TestImport(t *testing.T) {
	for range 500 {
		if search.Count("heap") != 4000 {
			t.Fatal("wrong count")
		}
		time.Sleep(100 * time.Microsecond)
	}
}

func BenchmarkSearch(b *testing.B) {
	for range b.N {
		search.Count("heap")
	}
}
