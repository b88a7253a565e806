package main

import (
	"bytes"
	"container/list"
	"encoding/xml"
	"fmt"
	"go/importer"
	"go/token"
	"html/template"
	"io"
	"math/big"
	"math/rand/v2"
	"strings"
	"sync"
)

// synthetic workloads differ in live heap, in its pointers, and in how it grows.
// This executable runs the one that its argument names.
var synthetic = map[string]func() error{
	"types": checkTypes, "xml": decodeXML, "template": renderPages,
	"lru": churnCache, "index": buildIndex, "bigint": multiply,
}

func checkTypes() error {
	_, err := importer.ForCompiler(token.NewFileSet(), "source", nil).Import("text/template")
	return err
}

type entry struct {
	Title string   `xml:"title"`
	Tags  []string `xml:"tag"`
}

func decodeXML() error {
	text := "<feed>" + strings.Repeat("<entry><title>On pacing</title><tag>go</tag><tag>gc</tag></entry>", 2000) + "</feed>"
	recent := make([][]entry, 40)
	for i := range 80 {
		var feed struct {
			Entries []entry `xml:"entry"`
		}
		if err := xml.Unmarshal([]byte(text), &feed); err != nil {
			return err
		}
		recent[i%len(recent)] = feed.Entries
	}
	return nil
}

func renderPages() error {
	page := template.Must(template.New("").Parse(`{{range .}}<a href="/{{.Title}}">{{range .Tags}}{{.}} {{end}}</a>{{end}}`))
	entries := make([]entry, 200)
	for i := range entries {
		entries[i] = entry{fmt.Sprint("page ", i), []string{"a", "b", "c"}}
	}
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			for range 600 {
				if err := page.Execute(new(bytes.Buffer), entries); err != nil {
					panic(err)
				}
			}
		})
	}
	workers.Wait()
	return nil
}

func churnCache() error {
	order, byKey := list.New(), map[int][]byte{}
	for key := range 1_200_000 {
		order.PushBack(key)
		byKey[key] = make([]byte, 64+key%400)
		if order.Len() > 120_000 {
			delete(byKey, order.Remove(order.Front()).(int))
		}
	}
	return nil
}

func buildIndex() error {
	random, index := rand.New(rand.NewPCG(1, 2)), map[string][]int{}
	for document := range 40_000 {
		var text strings.Builder
		for range 40 {
			fmt.Fprintf(&text, "Word%d ", random.IntN(100_000))
		}
		for word := range strings.FieldsSeq(strings.ToLower(text.String())) {
			index[word] = append(index[word], document)
		}
	}
	_, err := fmt.Fprint(io.Discard, len(index))
	return err
}

func multiply() error {
	product := big.NewInt(1)
	for n := range int64(40_000) {
		product = new(big.Int).Mul(product, big.NewInt(n+1))
	}
	_, err := fmt.Fprint(io.Discard, product.BitLen())
	return err
}
