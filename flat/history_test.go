package flat_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/flat"
)

// These tests hold a table equal to a plain map over long random histories. A
// history is a series of phases, which grow, churn and drain the table in turn.
// After each, a collection is forced and everything is compared.

const phases = 12

type paddedKey struct {
	a uint8
	b int64
	c [3]uint16
}

func TestMapHistory(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		mapHistory(t, 1, 5000, func(n int) int32 { return int32(n - 100) }, options)
		mapHistory(t, 2, 1000, func(n int) string { return letters[:n%200] + fmt.Sprint(n)[1:] }, options)
		mapHistory(t, 3, 40, func(n int) paddedKey { return paddedKey{uint8(n), int64(n / 7), [3]uint16{2: 1}} }, options)
	})
}

// Small and large keys and values are stored in different places.
func TestShapeHistories(t *testing.T) {
	type wide struct {
		Numbers [40]int
		Name    string
	}
	name := func(n int) string { return strings.Clone(letters[n%37:][:n%23]) }
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		shapeHistory(t, func(n int) int { return n << 20 }, func(n int) int { return n }, options)
		shapeHistory(t, func(n int) uint16 { return uint16(n) }, func(int) struct{} { return struct{}{} }, options)
		shapeHistory(t, strconv.Itoa, func(n int) int { return n }, options)
		shapeHistory(t, func(n int) [9]int { return [9]int{8: n} }, name, options)
		shapeHistory(t, func(n int) int { return n }, func(n int) [17]int { return [17]int{n, 16: n} }, options)
		shapeHistory(t, strconv.Itoa, func(n int) wide { return wide{[40]int{39: n}, name(n / 2)} }, options)
		shapeHistory(t, func(n int) [1]float64 { return [1]float64{float64(n)} }, name, options)
	})
}

func shapeHistory[K, V comparable](t *testing.T, makeKey func(int) K, makeValue func(int) V, options []flat.Option) {
	r := rand.New(rand.NewPCG(8, 0))
	m, model := newMap[K, V](t, options...), make(map[K]V)
	for _, deletes := range []int{0, 40, 95} {
		for range scaled(10_000) {
			key := makeKey(r.IntN(3000))
			if r.IntN(100) < deletes {
				m.Delete(key)
				delete(model, key)
			} else {
				n := r.IntN(50)
				m.Put(key, makeValue(n))
				model[key] = makeValue(n)
			}
		}
		runtime.GC()
		checkStats(t, m.Stats(), len(model))
		checkAll(t, m.All(), model, func(a, b V) bool { return a == b })
	}
}

func mapHistory[K comparable](t *testing.T, seed uint64, keys int, makeKey func(int) K, options []flat.Option) {
	r := rand.New(rand.NewPCG(seed, 0))
	m, model := newMap[K, record](t, options...), make(map[K]record)
	var kept keeper
	for phase := range phases {
		deletes := []int{5, 25, 90}[phase%3]
		for step := range scaled(8000) {
			key := makeKey(r.IntN(keys))
			want, present := model[key]
			found := present
			change := func(v *record) {
				if !v.equal(want) {
					t.Fatalf("seed %d, phase %d, step %d: the callback got %+v, want %+v", seed, phase, step, *v, want)
				}
				v.mutate(r)
				model[key] = v.clone()
			}
			switch op := r.IntN(5); {
			case r.IntN(100) < deletes:
				found = m.Delete(key)
				delete(model, key)
			case op <= 1:
				v := randomRecord(r)
				model[key] = v.clone()
				m.Put(key, v)
				clear(v.blob)
			case op == 2:
				found = m.Update(key, change)
			case op == 3:
				found = m.Upsert(key, change)
			default:
				var got record
				if got, found = m.Get(key); !got.equal(want) {
					t.Fatalf("seed %d, phase %d, step %d: Get(%v) = %+v, want %+v", seed, phase, step, key, got, want)
				}
				clear(got.blob)
				kept.keep(r, got)
			}
			if found != present {
				t.Fatalf("seed %d, phase %d, step %d: key %v found = %v, want %v", seed, phase, step, key, found, present)
			}
		}
		kept.check(t)
		checkStats(t, m.Stats(), len(model))
		checkAll(t, m.All(), model, record.equal)
		if phase == phases/2 {
			m.Clear()
			clear(model)
		}
	}
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	kept.check(t)
}

func checkAll[K comparable, V any](t *testing.T, all func(func(K, V) bool), model map[K]V, equal func(V, V) bool) {
	t.Helper()
	seen := make(map[K]bool)
	for key, got := range all {
		if want, ok := model[key]; !ok || seen[key] || !equal(got, want) {
			t.Fatalf("All gave %v (again: %v) with %+v, want %+v (present: %v)", key, seen[key], got, want, ok)
		}
		seen[key] = true
	}
	if len(seen) != len(model) {
		t.Fatalf("All gave %d keys, want %d", len(seen), len(model))
	}
}

func sameRows(a, b []record) bool { return slices.EqualFunc(a, b, record.equal) }

func cloneRows(rows []record) []record {
	var clones []record
	for _, row := range rows {
		clones = append(clones, row.clone())
	}
	return clones
}

func TestGroupsHistory(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		groupsHistory(t, 4, 600, options)
		groupsHistory(t, 5, 6, options)
	})
}

func groupsHistory(t *testing.T, seed uint64, keys int, options []flat.Option) {
	r := rand.New(rand.NewPCG(seed, 0))
	g, model := newGroups[int, record](t, options...), make(map[int][]record)
	var kept keeper
	var buffer []record
	for phase := range phases {
		removals := []int{5, 30, 80}[phase%3]
		for step := range scaled(3000) {
			key := r.IntN(keys)
			rows := groupsStep(t, r, g, key, model[key], removals)
			if model[key] = rows; len(rows) == 0 {
				delete(model, key)
			}
			if buffer = g.Get(key, buffer[:0]); !sameRows(buffer, rows) || g.Count(key) != len(rows) {
				t.Fatalf("seed %d, phase %d, step %d: Get(%d) = %+v, want %+v", seed, phase, step, key, buffer, rows)
			}
			if len(buffer) > 0 {
				kept.keep(r, buffer[r.IntN(len(buffer))])
			}
		}
		kept.check(t)
		checkStats(t, g.Stats(), len(model))
		checkAll(t, g.All(), model, sameRows)
		if phase == phases/2 {
			g.Clear()
			clear(model)
		}
	}
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	kept.check(t)
}

// Rows without byte slices are read a field at a time, not a row at a time.
func TestRowShapes(t *testing.T) {
	type mixed struct {
		on    bool
		Name  string
		Times [2]time.Time
		n     uint16
		Notes [2]string
	}
	when := func(r *rand.Rand) time.Time { return time.Unix(r.Int64N(1<<33), 0).In(zones[r.IntN(len(zones))]) }
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		rowShape(t, func(*rand.Rand) struct{} { return struct{}{} }, options)
		rowShape(t, (*rand.Rand).Int32, options)
		rowShape(t, randomText, options)
		rowShape(t, when, options)
		rowShape(t, func(r *rand.Rand) mixed {
			times := [2]time.Time{when(r), when(r)}
			return mixed{r.IntN(2) == 0, randomText(r), times, uint16(r.Int()), [2]string{1: randomText(r)}}
		}, options)
	})
}

func rowShape[V comparable](t *testing.T, makeRow func(*rand.Rand) V, options []flat.Option) {
	r := rand.New(rand.NewPCG(10, 0))
	g, model := newGroups[int, V](t, options...), make(map[int][]V)
	var buffer []V
	for step := range scaled(3000) {
		key, row := r.IntN(30), makeRow(r)
		if i := r.IntN(40); g.Update(key, i, func(v *V) { *v = row }) {
			model[key][i] = row
		} else {
			g.Append(key, row)
			model[key] = append(model[key], row)
		}
		buffer = g.Get(key, append(buffer[:0], row))
		if buffer[0] != row || !slices.Equal(buffer[1:], model[key]) {
			t.Fatalf("step %d: Get(%d) after %v = %v, want %v", step, key, row, buffer, model[key])
		}
	}
	runtime.GC()
	checkAll(t, g.All(), model, slices.Equal)
}

// groupsStep does one thing to the rows of key, and returns what they should be.
func groupsStep(t *testing.T, r *rand.Rand, g *flat.Groups[int, record], key int, rows []record, removals int) []record {
	fresh := make([]record, r.IntN(4))
	for i := range fresh {
		fresh[i] = randomRecord(r)
	}
	i := r.IntN(len(rows)+2) - 1
	present := i >= 0 && i < len(rows)
	found := present

	switch op := r.IntN(200); {
	case r.IntN(100) < removals:
		if found = g.Remove(key, i); present {
			rows = slices.Delete(rows, i, i+1)
		}
	case op == 0:
		found, present, rows = g.Delete(key), len(rows) > 0, nil
	case op == 1:
		g.Put(key, fresh)
		rows = cloneRows(fresh)
	case op < 70:
		g.Append(key, fresh...)
		rows = append(rows, cloneRows(fresh)...)
	case op < 150:
		found = g.Update(key, i, func(v *record) {
			v.mutate(r)
			rows[i] = v.clone()
		})
	case op < 170:
		var got record
		if got, found = g.At(key, i); present && !got.equal(rows[i]) {
			t.Fatalf("At(%d, %d) = %+v, want %+v", key, i, got, rows[i])
		}
	default:
		g.Edit(key, func(edited []record) []record {
			if !sameRows(edited, rows) {
				t.Fatalf("Edit(%d) got %+v, want %+v", key, edited, rows)
			}
			switch {
			case !present:
				edited = append(edited, fresh...)
			case op < 175:
				slices.Reverse(edited)
			case op < 180:
				edited = slices.Delete(edited, i, i+1)
			default:
				edited[i].mutate(r)
			}
			rows = cloneRows(edited)
			return edited
		})
	}
	if found != present {
		t.Fatalf("key %d, row %d of %d: found = %v, want %v", key, i, len(rows), found, present)
	}
	return rows
}
