package vet

import (
	"slices"
	"strings"
	"testing"
)

func TestOriginFollowsRounds(t *testing.T) {
	const original = "one two three"
	h := history{{{0, 0, "ZERO "}, {4, 7, "II"}}, {{5, 9, ""}}}
	text := []byte(original)
	for _, round := range h {
		text = splice(text, round)
	}
	if string(text) != "ZERO II three" {
		t.Fatalf("got %q", text)
	}
	for word, want := range map[string]string{"RO": "one", "I ": "two", "three": "three"} {
		offset, written := h.origin(strings.Index(string(text), word))
		if !strings.HasPrefix(original[offset:], want) || written != (word != want) {
			t.Errorf("%q comes from %q (written: %t), want %q", word, original[offset:], written, want)
		}
	}
}

func TestMergeKeepsOneImport(t *testing.T) {
	fix := []edit{{9, 9, ")"}, {2, 2, `"strconv"`}}
	if got, want := merge(merge(nil, fix, 5), fix, 5), []edit{fix[1], fix[0], fix[0]}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReformatKeepsLineEnds(t *testing.T) {
	for original, want := range map[string]string{"a\r\nb\r\n": "package p\r\n", "a\r\nb\n": "package p\n", "a": "package p\n"} {
		if got, err := reformat([]byte("package  p"), []byte(original)); err != nil || string(got) != want {
			t.Errorf("after %q: got %q, %v, want %q", original, got, err, want)
		}
	}
}

func TestFixThatWouldNotCompileIsLeftOut(t *testing.T) {
	t.Parallel()
	// Without its parentheses, the literal would open the if statement's body.
	r := run(t, Options{Dir: "testdata/unparsable", Mode: Diff})
	if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "p.go:8 would not compile") || !strings.Contains(r.Diff, `+		return "<" + s + ">"`) {
		t.Errorf("notes %q, patch:\n%s", r.Notes, r.Diff)
	}
	if f := r.Findings[0]; f.Fixable || !strings.Contains(f.Message, "would not compile") {
		t.Errorf("got %+v, want advice with its reason", f)
	}
}
