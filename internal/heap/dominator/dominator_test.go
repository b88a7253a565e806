package dominator

import (
	"math/rand/v2"
	"testing"
)

type graph []Edge

// lostWithout is the definition: the nodes that can't be reached once one is taken away.
func (g graph) lostWithout(n int, gone uint32) (lost map[uint32]bool) {
	lost = map[uint32]bool{}
	for v := 1; v < n; v++ {
		lost[uint32(v)] = true
	}
	for before := -1; gone != 0 && before != len(lost); {
		before = len(lost)
		for _, e := range g {
			if !lost[e.From] && e.To != gone {
				delete(lost, e.To)
			}
		}
	}
	return lost
}

func TestAgreesWithTheDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		n := 2 + r.IntN(25)
		var g graph
		for v := 1; v < n; v++ {
			g = append(g, Edge{uint32(max(0, v-1-r.IntN(4))), uint32(v)})
		}
		for range r.IntN(n) {
			g = append(g, Edge{uint32(r.IntN(n)), uint32(r.IntN(n))})
		}
		r.Shuffle(len(g), func(i, j int) { g[i], g[j] = g[j], g[i] })
		want, fewest := make([]uint32, n), map[uint32]int{}
		for d := uint32(1); d < uint32(n); d++ {
			lost := g.lostWithout(n, d)
			for v := range lost {
				if v != d && (fewest[v] == 0 || len(lost) < fewest[v]) {
					want[v], fewest[v] = d, len(lost)
				}
			}
		}
		for v, got := range Immediate(n, g) {
			if got != want[v] {
				t.Fatalf("%v: node %d is dominated by %d, want %d", g, v, got, want[v])
			}
		}
	}
}

// A list whose values are in a map as well makes simpler algorithms take quadratic time.
func TestLongListBesideAnIndex(t *testing.T) {
	const links = 300_000
	var g graph
	for v := uint32(1); v <= links; v++ {
		g = append(g, Edge{0, links + v}, Edge{v, v - 1}, Edge{v - 1, v}, Edge{v, links + v})
	}
	got := Immediate(2*links+1, g)
	for v := uint32(1); v <= links; v++ {
		if got[v] != v-1 || got[links+v] != 0 {
			t.Fatalf("link %d is dominated by %d and its value by %d, want %d and 0", v, got[v], got[links+v], v-1)
		}
	}
}
