package search

import (
	"slices"
	"strings"
)

var pages = slices.Repeat([]string{strings.Repeat("The Heap Goal ", 20)}, 200)

func Count(term string) (n int) {
	for _, page := range pages {
		n += strings.Count(strings.ToLower(page), strings.ToLower(term))
	}
	return n
}
