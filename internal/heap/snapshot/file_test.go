package snapshot

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gctriage/gctriage/internal/base/units"
)

// version1 must open in every later release, so the file is never rewritten.
func version1(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.heap")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustRead(t *testing.T, text string) *Snapshot {
	t.Helper()
	s, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func written(t *testing.T, s *Snapshot) string {
	t.Helper()
	var out strings.Builder
	if err := s.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func packed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // a buffer cannot fail
	w.Close()
	return out.String()
}

func TestVersion1IsWrittenAsItIsRead(t *testing.T) {
	s := mustRead(t, version1(t))
	if body := s.Holders[0].Children[0].Children[0].Children[0]; body.Name != ".body" || body.AllocatedAt.Line != 88 {
		t.Errorf("the deepest holder is %+v", body)
	}
	if text := written(t, s); !strings.HasPrefix(text, "{\n\t\"gctriage_heap\": 1,\n") ||
		!reflect.DeepEqual(mustRead(t, text), s) {
		t.Errorf("written again, it is\n%s", text)
	}
}

func TestOpensAfterATicketSystem(t *testing.T) {
	text := version1(t)
	windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, changed := range map[string]string{
		"gzip": packed(text), "BOM and CRLF": windows, "both": packed(windows), "UTF-16": wide,
		"spaces":      "\n\n" + strings.ReplaceAll(text, "\t", "    "),
		"a later key": strings.Replace(text, `"taken"`, `"later": [{}], "taken"`, 1),
	} {
		if got, err := Read(strings.NewReader(changed)); err != nil || !reflect.DeepEqual(got, mustRead(t, text)) {
			t.Errorf("%s: another snapshot, or %v", name, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	text := version1(t)
	with := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	for _, test := range []struct{ text, want string }{
		{"", "not a heap snapshot"},
		{`{"schema": 1}`, "not a heap snapshot"},
		{`{"gctriage_heap": 2, "holders": 7}`, "install a newer gctriage"},
		{with(`heap": 1`, `heap": 0`), "its version is not valid; copy it again"},
		{`{"gctriage_heap": 1}`, "lacks its program"},
		{text[:len(text)/2], "cut short"},
		{packed(text)[:200], "unexpected EOF"},
		{text + text, "cannot be read"},
		{with(`4121`, `"4121"`), "line 5 cannot be read"},
		{with(`"garbage_bytes": `, `"garbage_bytes": -`), "totals are out of range"},
		{with(`"holders": [`, `"holders": [null,`), "a holder is null"},
		{with(`"holders": [`, `"renamed": [`), "lacks its holders"},
		{with(`"children": [`, `"children": [{"name": "x", "retained": {"bytes": 999999999}},`), `holder "x"`},
		{with(`"parked": `, `"parked": -`), "out of range"},
		{with(`"unused_bytes": `, `"unused_bytes": -`), "out of range"},
		{with(`"types": [`, `"types": [{"bytes": 1},`), "types do not fit"},
		{with(`"holders": [`, `"holders": [`+strings.Repeat("{},", mostRecords)), "past the limit"},
	} {
		if _, err := Read(strings.NewReader(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want %q", test.text, err, test.want)
		}
	}
}

type endlessSpaces struct{}

func (endlessSpaces) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader(version1(t)), endlessSpaces{}))
	if err == nil || !strings.Contains(err.Error(), "past the limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func holding(top *Holder) *Snapshot {
	return &Snapshot{
		Program: Program{Name: "api"}, Taken: time.Now(), Totals: Totals{Live: top.Retained}, Holders: []*Holder{top},
	}
}

func TestDepthLimit(t *testing.T) {
	var top *Holder
	for range MaxDepth + 1 {
		above := &Holder{Name: ".next", Retained: Size{Bytes: 8}}
		if top != nil {
			above.Children = []*Holder{top}
		}
		top = above
	}
	if err := (file{Version, holding(top)}).check(); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("one level too many gives %v", err)
	}
	depth := 0
	for holders := mustRead(t, written(t, holding(top))).Holders; holders != nil; holders = holders[0].Children {
		depth++
	}
	if depth != MaxDepth {
		t.Errorf("%d levels were written, want %d", depth, MaxDepth)
	}
}

func TestWriteLeavesOutTheSmallestOfTooManyHolders(t *testing.T) {
	top := &Holder{Retained: Size{Bytes: units.GiB}, Children: []*Holder{{Name: "large", Retained: Size{Bytes: 16}}}}
	for range MaxHolders - 1 {
		top.Children = append(top.Children, &Holder{Retained: Size{Bytes: 8}})
	}
	if kept := mustRead(t, written(t, holding(top))).Holders[0].Children; len(kept) != 1 || kept[0].Name != "large" {
		t.Errorf("%d children were written", len(kept))
	}
	if len(top.Children) != MaxHolders {
		t.Error("writing changed the snapshot")
	}
}
