package main

import (
	"fmt"
	"strings"
)

func invariants() {
	for _, items := range [][]string{nil, words} {
		for _, f := range []func([]string, string){
			plain, labelled, nested, reassigned, throughPointer, throughClosure, throughMethod, byIterator, capturedAndChanged,
			shadowing, localConstant, splitAndChanged, onlyOnFailure, inBranch, withGoto, byStringer, inInit, ignored, structField,
		} {
			f(items, "Term")
		}
	}
	try(func() { throughNil(nil, nil) })
	try(func() { mayPanic(nil, -1) })
	throughNil(words, &filter{"A"})
	folding("S", "ſ")
	folding("i", "İ")
}

func plain(items []string, term string) {
	lowerTerm := "taken"
	// This comment stays with its loop.
	for _, item := range items {
		show(item, strings.ToLower(term), lowerTerm) // want loopinvariant fix
		show(strings.ToLower(term))
		show(strings.ToUpper(strings.TrimSpace(term) + "!")) // want loopinvariant fix
	}
}

func labelled(items []string, term string) {
outer:
	for range items {
		for _, item := range items {
			show(strings.ToUpper(term)) // want loopinvariant fix
			if item == "BETA" {
				continue outer
			}
		}
	}
}

func nested(items []string, _ string) {
	for _, a := range items {
		for range 2 {
			show(strings.ToUpper(a)) // want loopinvariant fix
		}
	}
}

func reassigned(items []string, term string) {
	for _, item := range items {
		show(strings.ToLower(term))
		term = item
	}
	for _, term = range items {
		show(strings.ToLower(term))
	}
}

func throughPointer(items []string, term string) {
	alias := &term
	for _, item := range items {
		show(strings.ToLower(term))
		*alias = item
	}
}

func throughClosure(items []string, term string) {
	set := func(s string) { term = s }
	for _, item := range items {
		show(strings.ToLower(term))
		set(item)
	}
}

type filter struct{ term string }

func (f *filter) set(s string) { f.term = s }

func throughMethod(items []string, term string) {
	f := filter{term}
	set := f.set
	for _, item := range items {
		show(strings.ToLower(f.term))
		set(item)
	}
}

func structField(items []string, term string) {
	f := filter{term}
	for range items {
		show(strings.ToLower(f.term)) // want loopinvariant fix
	}
}

func byIterator(items []string, term string) {
	for range func(yield func() bool) {
		for _, term = range items {
			yield()
		}
	} {
		show(strings.ToLower(term))
	}
}

func capturedAndChanged(items []string, term string) {
	step, done := make(chan bool), make(chan bool)
	go func() {
		for range step {
			show(strings.ToLower(term))
			done <- true
		}
	}()
	for _, item := range items {
		term = item
		step <- true
		<-done
	}
	close(step)
}

func shadowing(items []string, term string) {
	for _, item := range items {
		term := item
		show(strings.ToLower(term))
	}
	for range items {
		strings := folder{}
		show(strings.ToLower(term))
	}
}

type folder struct{}

func (folder) ToLower(s string) string { return s }

const suffix = "outer"

func localConstant(items []string, term string) {
	for range items {
		const suffix = "inner"
		show(strings.ToUpper(term + suffix)) // want loopinvariant advice
	}
}

func splitAndChanged(items []string, term string) {
	for _, item := range items {
		parts := strings.Split(term, "e") // want loopinvariant advice
		parts[0] += item
		show(parts)
	}
}

func onlyOnFailure(items []string, term string) {
	for _, item := range items {
		if item == "BETA" {
			show(strings.ToUpper(term))
			break
		}
		if item == "" {
			panic(strings.ToUpper(term))
		}
	}
}

func inBranch(items []string, term string) {
	for _, item := range items {
		if item == "BETA" {
			show(strings.ToUpper(term)) // want loopinvariant advice
		}
	}
}

func withGoto(items []string, term string) {
	if items == nil {
		goto end
	}
	for range items {
		show(strings.ToUpper(term)) // want loopinvariant advice
	}
end:
	show("end")
}

type ticker int

var ticks int

func (ticker) String() string { ticks++; return strings.Repeat("t", ticks) }

func byStringer(items []string, _ string) {
	var t ticker
	for range items {
		show(fmt.Sprintf("%5v", t))
	}
}

func inInit(items []string, term string) {
	i := 0
	for term = "Other"; i < len(items); i++ {
		show(strings.ToLower(term))
	}
}

func ignored(items []string, term string) {
	for range items {
		show(strings.ToLower(term)) //gctriage:ignore
		show(strings.ToTitle(term)) // want loopinvariant fix
		//gctriage:ignore it is cold
		show(strings.ToUpper(term))
	}
}

func throughNil(items []string, f *filter) {
	for range items {
		show(strings.ToLower(f.term)) // want loopinvariant advice
	}
}

func mayPanic(items []string, n int) {
	for range items {
		show(strings.Repeat("x", n)) // want loopinvariant advice
	}
}

func folding(a, b string) {
	show(strings.ToLower(a) == strings.ToLower(b))   // want casefold advice
	show(strings.HasPrefix(strings.ToUpper(b), "S")) // want casefold advice
	lower := strings.ToLower(b)                      // want casefold advice
	show(strings.Contains(lower, a))
	kept := strings.ToLower(a)
	show(kept == b, kept)
	once := strings.ToLower(a)
	for _, w := range words {
		show(once == w)
	}
}
