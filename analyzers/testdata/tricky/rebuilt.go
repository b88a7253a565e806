package main

import (
	"regexp"
	"strings"
	"sync"
)

type matcher interface{ match(string) bool }

// This runs before any variable below it is set, and unseen by the compiler.
var early = matcher(digits{}).match("1")

type digits struct{}

func (digits) match(s string) bool {
	return regexp.MustCompile(`\d`).MatchString(s) // want rebuilt advice
}

var (
	first  = announce("first", isUpper("A"))
	second = announce("second", true)
)

func announce(name string, ok bool) bool { show(name); return ok }

func isUpper(s string) bool {
	return regexp.MustCompile(`[A-Z]`).MatchString(s) // want rebuilt advice
}

func rebuilds() {
	show(early, first, second, slug("A b<"), longest(true), longest(false), localPattern("a"), lazily("a"), dynamic("a"))
	show(handOut() == handOut(), inLiteral("a"))
	try(func() { invalid(false) })
}

// slug keeps its comment, and its directive.
//
//go:noinline
func slug(s string) string {
	spaces := regexp.MustCompile(`\s+`)                  // want rebuilt fix
	s = regexp.MustCompile("b").ReplaceAllString(s, "c") // want rebuilt fix
	s = strings.NewReplacer("<", "&lt;").Replace(s)      // want rebuilt fix
	return spaces.ReplaceAllString(s, "-")
}

func longest(greedy bool) string {
	re := regexp.MustCompile(`a|ab`) // want rebuilt advice
	if greedy {
		re.Longest()
	}
	return re.FindString("ab")
}

func localPattern(s string) bool {
	const suffix = "a"
	return regexp.MustCompile(suffix).MatchString(s) // want rebuilt advice
}

func handOut() *regexp.Regexp {
	return regexp.MustCompile("a") // want rebuilt advice
}

func invalid(use bool) {
	if use {
		show(regexp.MustCompile("(").MatchString("")) // want rebuilt advice
		show(strings.NewReplacer("odd").Replace(""))  // want rebuilt advice
		show(regexp.MatchString("a", "b"))            // want rebuilt advice
	}
}

var (
	lazyPattern *regexp.Regexp
	oncePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("a") })
)

func lazily(s string) bool {
	if lazyPattern == nil {
		lazyPattern = regexp.MustCompile("a")
	}
	return lazyPattern.MatchString(s) && oncePattern().MatchString(s)
}

var inLiteral = func(s string) bool {
	return regexp.MustCompile("a").MatchString(s) // want rebuilt fix
}

func dynamic(s string) bool { return regexp.MustCompile(s).MatchString(s) }
