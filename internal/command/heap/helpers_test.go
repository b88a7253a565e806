package heap

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

const mib = units.MiB

// holder is global, and has an object for each KiB.
func holder(name, typ string, b units.Bytes, children ...*snapshot.Holder) *snapshot.Holder {
	return &snapshot.Holder{
		Name: name, Type: typ, Root: snapshot.Global, Children: children,
		Retained: snapshot.Size{Bytes: b, Objects: int64(b / units.KiB)},
	}
}

func rooted(root snapshot.Root, h *snapshot.Holder) *snapshot.Holder {
	h.Root = root
	for _, child := range h.Children {
		rooted(root, child)
	}
	return h
}

// server holds a cache of so many bytes, and other fields.
func server(cache units.Bytes, fields ...*snapshot.Holder) *snapshot.Holder {
	s := holder("main.server", "*main.Server", cache, holder(".cache", "map[string]*main.Entry", cache,
		holder(snapshot.MapValues, "*main.Entry", cache/20*19, holder(".body", "[]uint8", cache/10*9))))
	for _, field := range fields {
		s.Retained.Add(field.Retained)
	}
	s.Children = append(s.Children, fields...)
	return s
}

const body = "main.server → .cache → map values → *Entry.body"

// heapOf gives each top holder's bytes to its type.
func heapOf(holders ...*snapshot.Holder) *snapshot.Snapshot {
	s := &snapshot.Snapshot{
		Program: snapshot.Program{Name: "api", PID: 7, GoVersion: "go1.26.8", BuildID: "a", Names: snapshot.FromDWARF},
		Taken:   time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC), Stopped: new(time.Millisecond), Holders: holders,
	}
	for _, h := range holders {
		s.Totals.Live.Add(h.Retained)
		i := slices.IndexFunc(s.Types, func(t snapshot.TypeTotal) bool { return t.Type == h.Type })
		if i < 0 {
			i, s.Types = len(s.Types), append(s.Types, snapshot.TypeTotal{Type: h.Type})
		}
		s.Types[i].Add(h.Retained)
	}
	return s
}

// later is a heap a minute after that of heapOf.
func later(holders ...*snapshot.Holder) *snapshot.Snapshot {
	s := heapOf(holders...)
	s.Taken = s.Taken.Add(time.Minute)
	return s
}

func compared(t *testing.T, base, s *snapshot.Snapshot) *Result {
	t.Helper()
	r, err := Compare(base, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// found lists the findings, as "rule severity path".
func found(r *Result) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, f.Rule+" "+string(f.Severity)+" "+f.Path)
	}
	return strings.Join(all, "; ")
}

// wantIn ignores where lines were wrapped.
func wantIn(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
