// Package dominator finds, for each node of a graph, the nearest node that lies on
// every path to it from the root. It is Lengauer and Tarjan's simple algorithm, which takes
// O(E log N) on any graph, without recursion: a chain may be millions deep.
package dominator

import (
	"github.com/gctriage/gctriage/internal/sys/hugepage"
)

// An Edge leads from one node to another.
type Edge struct{ From, To uint32 }

// Immediate gives the dominator of each of the nodes 0 to n-1. Node 0 is the root, and
// reaches all the others. The edges may come in any number of blocks.
func Immediate(n int, edges ...[]Edge) []uint32 {
	number, ancestor := depthFirst(newLists(n, edges, nil))
	// From here on, nodes go by their numbers.
	predecessors := newLists(n, edges, number)
	f := forest{ancestor: ancestor, semi: array(n), best: array(n)}
	for v := range uint32(n) {
		f.semi[v], f.best[v] = v, v
	}
	// waiting heads a list of the nodes that have this semidominator. dominator links that list, until it is known.
	waiting, dominator := array(n), array(n)
	for w := uint32(n - 1); ; w-- {
		for v := waiting[w]; v != 0; {
			next := dominator[v]
			if dominator[v] = f.lowest(v, w); f.semi[dominator[v]] >= w {
				dominator[v] = w
			}
			v = next
		}
		if w == 0 {
			break
		}
		for _, v := range predecessors.of(w) {
			f.semi[w] = min(f.semi[w], f.semi[f.lowest(v, w)])
		}
		dominator[w], waiting[f.semi[w]] = waiting[f.semi[w]], w
	}
	for w := 1; w < n; w++ {
		if dominator[w] != f.semi[w] {
			dominator[w] = dominator[dominator[w]]
		}
	}
	node, result := f.best, number // both are free to be used again
	for v, w := range number {
		node[w] = uint32(v)
	}
	for v, w := range number {
		result[v] = node[dominator[w]]
	}
	return result
}

func array(n int) []uint32 { return hugepage.Make[uint32](n, n) }

// lists holds each node's neighbours.
type lists struct{ start, all []uint32 }

// newLists gives each node's successors or, given numbers for the nodes, each number's predecessors.
func newLists(n int, edges [][]Edge, number []uint32) lists {
	turn := func(e Edge) Edge {
		if number != nil {
			return Edge{number[e.To], number[e.From]}
		}
		return e
	}
	l := lists{start: array(n + 1)}
	for _, block := range edges {
		for _, e := range block {
			l.start[turn(e).From]++
		}
	}
	for v := range n {
		l.start[v+1] += l.start[v]
	}
	l.all = array(int(l.start[n]))
	for _, block := range edges {
		for _, e := range block {
			e = turn(e)
			l.start[e.From]--
			l.all[l.start[e.From]] = e.To
		}
	}
	return l
}

func (l lists) of(v uint32) []uint32 { return l.all[l.start[v]:l.start[v+1]] }

// depthFirst numbers the nodes in the order in which it meets them, and gives the parent of each number.
func depthFirst(successors lists) (number, parent []uint32) {
	n := len(successors.start) - 1
	number, parent = array(n), array(n)
	node, done := array(n), array(n) // by number
	for w, count := uint32(0), uint32(1); ; {
		rest := successors.of(node[w])[done[w]:]
		switch {
		case len(rest) > 0:
			if done[w]++; rest[0] != 0 && number[rest[0]] == 0 {
				number[rest[0]], node[count], parent[count] = count, rest[0], w
				w, count = count, count+1
			}
		case w == 0:
			return number, parent
		default:
			w = parent[w]
		}
	}
}

// A forest links each node above some number to an ancestor.
type forest struct {
	ancestor, semi []uint32
	// best has the lowest semidominator on the way from the node up to, but without, its ancestor.
	best []uint32
	path []uint32
}

// lowest finds the node with the lowest semidominator among v and its ancestors above
// the number w. It shortens the way for the next call.
func (f *forest) lowest(v, w uint32) uint32 {
	if v <= w {
		return v
	}
	f.path = f.path[:0]
	for u := v; f.ancestor[u] > w; u = f.ancestor[u] {
		f.path = append(f.path, u)
	}
	for i := len(f.path) - 1; i >= 0; i-- {
		u := f.path[i]
		above := f.ancestor[u]
		if f.semi[f.best[above]] < f.semi[f.best[u]] {
			f.best[u] = f.best[above]
		}
		f.ancestor[u] = f.ancestor[above]
	}
	return f.best[v]
}
