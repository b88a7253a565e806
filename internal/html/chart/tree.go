package chart

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A Node is part of a tree that is to be drawn as a flame graph.
type Node struct {
	Name, Detail string
	// Bytes include those of the children.
	Bytes    units.Bytes
	Marked   bool
	Children []Node
}

// narrowestNode is far below narrowestBox: beside one huge holder, a small one may
// still be what the reader zooms in on.
const narrowestNode = 0.0005

// TreeFlame lays out a tree, each node's largest child first.
func TreeFlame(whole Node) Flame {
	if whole.Bytes <= 0 {
		return Flame{}
	}
	var boxes []Box
	var place func(n Node, start float64, depth int)
	place = func(n Node, start float64, depth int) {
		width := float64(n.Bytes) / float64(whole.Bytes)
		if width < narrowestNode || depth == deepestBox {
			return
		}
		boxes = append(boxes, Box{
			Function: n.Name, Detail: n.Detail, Bytes: n.Bytes, Start: start, Width: width, Depth: depth, Own: n.Marked,
		})
		largestFirst := func(a, b Node) int { return cmp.Compare(b.Bytes, a.Bytes) }
		for _, child := range slices.SortedStableFunc(slices.Values(n.Children), largestFirst) {
			place(child, start, depth+1)
			start += float64(child.Bytes) / float64(whole.Bytes)
		}
	}
	place(whole, 0, 0)
	return fitted(boxes)
}
