package heap

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

func TestHeadlineNamesTheDeepestTypedHolderWithALargeShare(t *testing.T) {
	x := func(children ...*snapshot.Holder) *snapshot.Holder {
		return holder("main.x", "X", 100*mib, children...)
	}
	shared := rooted(snapshot.Shared, holder("", "*main.Schema", mib, holder(".tables", "[]T", mib)))
	shared.Owners = []string{"main.a", "main.b"}
	for want, top := range map[string]*snapshot.Holder{
		body + " holds 90 MiB, 90% of":        server(100 * mib),
		"main.x → .y holds 40 MiB":            x(holder(".y", "Y", 40*mib)),
		"main.x holds 100 MiB":                x(holder(".y", "Y", 40*mib-1)),
		"main.x → .z holds":                   x(holder(".z", "Z", 90*mib, holder("", "(48-byte objects)", 80*mib))),
		"main.x → *T.next holds":              x(holder("", "*main.T", 90*mib, holder(".next", "N", 80*mib))),
		"main.x → (8-byte objects) → *T":      x(holder("", "(8-byte objects)", 90*mib, holder("", "*T", 80*mib))),
		"shared *main.Schema → .tables holds": shared,
		"is shared by main.a, main.b.":        shared,
		"global used by main.f holds":         holder("global 0x5a9c20, used by main.f", "T", mib),
		"main.x → pool items holds":           x(holder(snapshot.PoolItems, "T", 90*mib, holder(".buf", "B", 90*mib))),
	} {
		wantIn(t, New(heapOf(top)).Screen().String(), want)
	}
	// Among many large holders, a part must be a quarter of the heap, or nearly the whole.
	for _, test := range []struct {
		part   units.Bytes
		others int
		want   string
	}{{50 * mib, 1, "→ .y"}, {49 * mib, 1, "main.x holds"}, {85 * mib, 9, "→ .y"}, {84 * mib, 9, "main.x holds"}} {
		others := slices.Repeat(tops{holder("main.z", "Z", 100*mib)}, test.others)
		wantIn(t, New(heapOf(append(tops{x(holder(".y", "Y", test.part))}, others...)...)).Headline, test.want)
	}
}

func TestLongPathsLoseTheirMiddle(t *testing.T) {
	if got := joinSteps(strings.Split(body, arrow), 40); got != "main.server → .cache → … → *Entry.body" {
		t.Errorf("got %q", got)
	}
	steps := []string{"main.x", ".first", ".second", ".last"}
	for width, want := range map[int]string{
		33: "main.x → .first → .second → .last", 32: "main.x → … → .second → .last", 1: "main.x → … → .last",
	} {
		if got := joinSteps(steps, width); got != want {
			t.Errorf("in %d: got %q, want %q", width, got, want)
		}
	}
}

func TestRows(t *testing.T) {
	for want, holders := range map[string]tops{
		"main.x → .y":         {holder("main.x", "X", 100*mib, holder(".y", "Y", 85*mib))},
		"main.x; main.x → .y": {holder("main.x", "X", 100*mib, holder(".y", "Y", 85*mib-1))},
		"main.x; main.y":      {holder("main.x", "X", 998*mib), holder("main.y", "Y", 2*mib)},
		"main.x":              {holder("main.x", "X", 999*mib), holder("main.y", "Y", 2*mib)},
		"a; a; a":             slices.Repeat(tops{holder("a", "A", mib)}, 50),
	} {
		var paths []string
		for _, row := range treeRows(New(heapOf(holders...)).Holders, retained, smallestRow, 10) {
			paths = append(paths, row.Path)
		}
		if got := strings.Join(paths, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNextStep(t *testing.T) {
	for _, test := range []struct {
		heap, rss units.Bytes
		want      string
	}{
		{100 * mib, 400 * mib, "heap --duration 1m 7"}, {100 * mib, 401 * mib, "analyze --pid 7"},
		{mib, 65*mib - 1, "heap --duration 1m 7"}, {mib, 65 * mib, "analyze --pid 7"},
		{2 * mib, mib, "larger than RSS"},
	} {
		s := heapOf(server(test.heap))
		s.Totals.RSS = &test.rss
		wantIn(t, New(s).Screen().String(), test.want)
	}
}

func TestJSONOfAnEmptyStrippedCore(t *testing.T) {
	s := heapOf()
	s.Stopped, s.Program.Names = nil, snapshot.Stripped
	text, _ := json.Marshal(New(s))
	wantIn(t, string(text), `"holders":[]`, `"types":[]`, `"findings":[]`, `"typed_share":null`,
		`"stopped_seconds":null`, `"live_heap_bytes":{"value":0,`, "--exe with an unstripped copy")
}

func TestProfileAddsUpToWhatIsRetained(t *testing.T) {
	var out bytes.Buffer
	if err := WriteProfile(&out, compared(t, heapOf(server(20*mib)), later(server(60*mib)))); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse(&out)
	if err != nil {
		t.Fatal(err)
	}
	var got [4]int64
	for _, sample := range p.Sample {
		if slices.ContainsFunc(sample.Location, func(l *profile.Location) bool {
			return l.Line[0].Function.Name == "map values: *main.Entry"
		}) {
			for i, value := range sample.Value {
				got[i] += value
			}
		}
	}
	if want := [4]int64{57 << 10, 57 << 20, 0, 38 << 20}; got != want {
		t.Errorf("objects, bytes, scan bytes and growth are %v, want %v", got, want)
	}
}

func TestNamesStayText(t *testing.T) {
	const hostile = "<img src=x>\x1b[2J\u202e|[a](b)"
	h := wasting(snapshot.PinnedBuffer, 50*mib, 50*mib)
	h.Name, h.Type, h.Owners, h.AllocatedAt = hostile, hostile, []string{hostile}, &snapshot.Place{File: hostile}
	s := later(h)
	s.Program.Name, s.Notes = hostile, []string{hostile}
	r := compared(t, heapOf(), s)
	var page, markdown strings.Builder
	if WritePage(&page, r) != nil || r.Document().Markdown(&markdown) != nil {
		t.Fatal("cannot write")
	}
	for text, banned := range map[string][]string{
		r.Screen().String(): nil, page.String(): {"<img"}, markdown.String(): {"<img", "[a]("},
	} {
		wantIn(t, text, "img src=x")
		for _, markup := range append(banned, "\x1b", "\u202e") {
			if strings.Contains(text, markup) {
				t.Errorf("%q is in %.60q", markup, text)
			}
		}
	}
}

// Whatever the file's checks let through must be safe to show.
func FuzzSnapshot(f *testing.F) {
	seed, err := os.ReadFile("../../heap/snapshot/testdata/v1.heap")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	base, _ := snapshot.Read(bytes.NewReader(seed))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := snapshot.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		r, err := Compare(base, s)
		if err != nil {
			r = New(s)
		}
		wantOneScreen(t, r)
		for _, err := range []error{
			r.Details().Text(io.Discard, false), WritePage(io.Discard, r), WriteProfile(io.Discard, r),
			json.NewEncoder(io.Discard).Encode(r),
		} {
			if err != nil {
				t.Error(err)
			}
		}
	})
}
