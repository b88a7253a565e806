package service

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// The news search lower-cases every article, and the term, on every search.

type article struct {
	title, text string
	lowerText   string // only in the cured version
}

var vocabulary = strings.Fields(`Harbour Council Election Weather Orchestra Railway Museum Harvest Budget
	Festival Library Stadium Bridge Market Hospital Science River Mayor Theatre Airport`)

func newNews(variant Variant) worker {
	random := rand.New(rand.NewPCG(1, 1))
	feed := make([]article, 200)
	for i := range feed {
		words := make([]string, 30)
		for w := range words {
			words[w] = vocabulary[random.IntN(len(vocabulary))]
		}
		feed[i] = article{title: strings.Join(words[:4], " "), text: strings.Join(words, " ")}
		if variant == NewsCured {
			feed[i].lowerText = strings.ToLower(feed[i].text)
		}
	}
	search := searchSick
	if variant == NewsCured {
		search = searchCured
	}
	return func(n int) (uint64, error) {
		term := vocabulary[n%len(vocabulary)] + " " + vocabulary[n/7%len(vocabulary)]
		return renderResults(search(feed, term)), nil
	}
}

func searchSick(feed []article, term string) (found []article) {
	for _, item := range feed {
		if strings.Contains(strings.ToLower(item.text), strings.ToLower(term)) {
			found = append(found, item)
		}
	}
	return found
}

func searchCured(feed []article, term string) (found []article) {
	term = strings.ToLower(term)
	for _, item := range feed {
		if strings.Contains(item.lowerText, term) {
			found = append(found, item)
		}
	}
	return found
}

// renderResults is the productive allocation, which no cure removes.
func renderResults(found []article) uint64 {
	var page strings.Builder
	for _, item := range found {
		fmt.Fprintf(&page, "<h2>%s</h2><p>%s</p>\n", item.title, item.text)
	}
	return uint64(page.Len())
}
