package holders

import (
	"slices"

	"github.com/gctriage/gctriage/internal/heap/dominator"
	"github.com/gctriage/gctriage/internal/heap/walk"
	"github.com/gctriage/gctriage/internal/sys/hugepage"
)

// dominatorsOf gives each node's. Only a node that leads to a cross edge can have or change
// one that is not its parent. In most heaps few do, so those are made a graph of their own.
func dominatorsOf(g *walk.Graph) []uint32 {
	number := hugepage.Make[uint32](len(g.Nodes), len(g.Nodes))
	for _, block := range g.Cross {
		for _, e := range block {
			number[e.From], number[e.To] = 1, 1
		}
	}
	count := 1
	for _, id := range slices.Backward(g.Order) { // children before their parents
		if number[id] != 0 {
			number[g.Nodes[id].Parent], count = 1, count+1
		}
	}
	// Numbers in the order of the walk keep the links of a chain together.
	nodes, tree := hugepage.Make[uint32](1, count), hugepage.Make[dominator.Edge](0, count)
	number[0] = 0
	for _, id := range g.Order {
		if number[id] != 0 {
			number[id], nodes = uint32(len(nodes)), append(nodes, uint32(id))
			tree = append(tree, dominator.Edge{From: number[g.Nodes[id].Parent], To: number[id]})
		}
	}
	rename := func(to []uint32) {
		for _, block := range g.Cross {
			for i, e := range block {
				block[i] = dominator.Edge{From: to[e.From], To: to[e.To]}
			}
		}
	}
	rename(number)
	found := dominator.Immediate(len(nodes), append(g.Cross, tree)...)
	rename(nodes)
	for id, n := range number {
		if number[id] = uint32(g.Nodes[id].Parent); n != 0 {
			number[id] = nodes[found[n]]
		}
	}
	return number
}
