package paste

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestSearcherFindsAWordWhereverItStands(t *testing.T) {
	words := []string{"oom-kill", "goroutine ", "Out of memory"}
	s, random := NewSearcher(Kind{Words: words[:1]}, Kind{Words: words[1:]}), rand.New(rand.NewPCG(1, 2))
	filler := func() []byte {
		const letters = "omkil- gortune\n"
		text := make([]byte, random.IntN(40))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return text
	}
	for range 2000 {
		before, word := filler(), []byte(words[random.IntN(len(words))])
		if at := s.Index(before); at >= 0 {
			t.Fatalf("Index(%q) = %d, want none", before, at)
		}
		if random.IntN(2) == 0 {
			word = bytes.ToUpper(word)
		}
		if text := bytes.Join([][]byte{before, word, filler()}, nil); s.Index(text) != len(before) {
			t.Fatalf("Index(%q) = %d, want %d", text, s.Index(text), len(before))
		}
	}
}
