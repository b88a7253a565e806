package flat_test

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/flat"
)

// everywhere runs a test on and off the heap.
func everywhere(t *testing.T, test func(t *testing.T, options ...flat.Option)) {
	t.Run("heap", func(t *testing.T) { test(t) })
	t.Run("off-heap", func(t *testing.T) { test(t, flat.OffHeap()) })
}

func newMap[K comparable, V any](t *testing.T, options ...flat.Option) *flat.Map[K, V] {
	t.Helper()
	m, err := flat.NewMap[K, V](options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

func newGroups[K comparable, V any](t *testing.T, options ...flat.Option) *flat.Groups[K, V] {
	t.Helper()
	g, err := flat.NewGroups[K, V](options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	return g
}

// scaled shrinks a count under -short, which is how the slow checkers run.
func scaled(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n
}

func heapInUse() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A player is the usual record: a few numbers and short strings.
type player struct {
	ID, Gold, Level int64
	Name, Guild     string
}

var letters = strings.Repeat("abcdefghijklmnopqrstuvwxyz0123456789_", 10_000)

func makePlayer(id, version int) player {
	n := id + version
	return player{int64(id), int64(version), 1, letters[n%31:][:14+n%7], letters[n%29:][:10]}
}

// A record has every kind of field, with padding between them.
type record struct {
	flag  bool
	Name  string
	small int8
	Score float64
	blob  []byte
	Inner struct {
		tags [2]string
		n    uint16
	}
	When  time.Time
	Pairs [2]struct {
		on   bool
		data []byte
	}
}

var zones = []*time.Location{time.UTC, time.Local, time.FixedZone("IST", 19800), time.FixedZone("", -3600)}

// randomText returns a new allocation, which the collector frees if the table
// merely points to it. A few are large enough for a chunk of their own.
func randomText(r *rand.Rand) string {
	n := r.IntN(24)
	switch chance := r.IntN(10_000); {
	case chance < 1:
		n = 100_000 + r.IntN(100_000)
	case chance < 20:
		n = r.IntN(12_000)
	case chance < 400:
		n = r.IntN(300)
	}
	return strings.Clone(letters[r.IntN(37):][:n])
}

func randomBlob(r *rand.Rand) []byte {
	if r.IntN(4) == 0 {
		return nil
	}
	return []byte(randomText(r))
}

func randomRecord(r *rand.Rand) record {
	var v record
	for range 8 {
		v.mutate(r)
	}
	return v
}

// mutate changes one part, in ways that can and cannot be stored in place.
func (v *record) mutate(r *rand.Rand) {
	switch r.IntN(9) {
	case 0:
		v.flag, v.small, v.Score, v.Inner.n = !v.flag, int8(r.Int()), r.Float64(), uint16(r.Int())
	case 1:
		v.Name = randomText(r)
	case 2:
		v.Name = strings.Clone(letters[r.IntN(37):][:len(v.Name)])
	case 3:
		v.Name, v.Inner.tags[0] = v.Inner.tags[0], v.Name
	case 4:
		v.Inner.tags[r.IntN(2)] = randomText(r)
	case 5:
		v.blob = randomBlob(r)
	case 6:
		if len(v.blob) > 0 {
			v.blob[0]++
		}
		v.blob, v.Pairs[0].data = v.Pairs[0].data, v.blob
	case 7:
		v.When = time.Unix(r.Int64N(1<<33), r.Int64N(1e9)).In(zones[r.IntN(len(zones))])
	case 8:
		pair := &v.Pairs[r.IntN(2)]
		pair.on, pair.data = true, randomBlob(r)
	}
}

// clone shares no memory with v.
func (v record) clone() record {
	v.Name = strings.Clone(v.Name)
	v.blob = bytes.Clone(v.blob)
	for i := range 2 {
		v.Inner.tags[i] = strings.Clone(v.Inner.tags[i])
		v.Pairs[i].data = bytes.Clone(v.Pairs[i].data)
	}
	return v
}

func (v record) equal(w record) bool {
	sameBlob := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	for i := range v.Pairs {
		if v.Pairs[i].on != w.Pairs[i].on || !sameBlob(v.Pairs[i].data, w.Pairs[i].data) {
			return false
		}
	}
	//nolint:staticcheck // Times must come back identical, not merely Equal.
	return v.When == w.When && v.flag == w.flag && v.Name == w.Name && v.small == w.small &&
		v.Score == w.Score && v.Inner == w.Inner && sameBlob(v.blob, w.blob)
}

// A keeper holds values that a table gave out, to see that they never change.
type keeper struct{ got, want []record }

func (k *keeper) keep(r *rand.Rand, v record) {
	if r.IntN(20) == 0 {
		k.got, k.want = append(k.got, v), append(k.want, v.clone())
	}
}

func (k *keeper) check(t *testing.T) {
	t.Helper()
	runtime.GC()
	for i := range k.got {
		if !k.got[i].equal(k.want[i]) {
			t.Fatalf("a value changed after it was read: now %+v, was %+v", k.got[i], k.want[i])
		}
	}
}

func checkStats(t *testing.T, s flat.Stats, keys int) {
	t.Helper()
	if s.Len != keys || s.DeadBytes < 0 || (s.LiveBytes == 0) != (keys == 0) ||
		s.TotalBytes < s.LiveBytes+s.DeadBytes+s.IndexBytes || s.MappedBytes != 0 && s.MappedBytes != s.TotalBytes {
		t.Fatalf("with %d keys, Stats() = %+v", keys, s)
	}
}
