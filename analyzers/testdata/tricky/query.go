package main

import (
	"net/url"
	"strings"
)

type request struct{ URL *url.URL }

var current *url.URL

func queries() {
	for _, f := range []func(*request){
		twice, reusesVariable, inLoop, withEarlyReturn, mutatedCopy, mutatedSlice, rawQueryAssigned, viaAlias, viaStringPointer,
		viaWholeStruct, viaHelper, viaGlobal, viaCallback, viaGoroutine, laterInLoop, exclusive, notDominated, handedOn, nameTaken,
		onlyTheFirstTwo,
	} {
		current = &url.URL{RawQuery: "a=1&b=2&b=3"}
		f(&request{current})
	}
	try(func() { zeroTimes(&request{}, nil) })
	try(func() { guarded(&request{}) })
	try(func() { effectFirst(&request{}) })
	zeroTimes(&request{current}, words)
}

func double(s string) string { return strings.Repeat(s, 2) }

func twice(r *request) {
	a := double(r.URL.Query().Get("a"))
	n := len(r.URL.Query()["b"]) // want repeatedquery fix
	show(a, n, r.URL.Query().Has("c"))
}

func reusesVariable(r *request) {
	q := r.URL.Query()
	show(q.Get("a"), r.URL.Query().Get("b")) // want repeatedquery fix
}

func inLoop(r *request) {
	n := 0
	for _, key := range []string{"a", "b"} {
		n += len(r.URL.Query().Get(key)) // want repeatedquery fix
	}
	show(n)
}

func zeroTimes(r *request, keys []string) {
	n := 0
	for _, key := range keys {
		n += len(r.URL.Query().Get(key)) // want repeatedquery fix
	}
	show(n)
}

func withEarlyReturn(r *request) {
	if r.URL.Query().Get("a") == "" {
		show("missing")
		return
	}
	show(r.URL.Query().Get("b")) // want repeatedquery fix
}

func mutatedCopy(r *request) {
	q := r.URL.Query()
	q.Set("a", "changed")
	r.URL.Query().Del("a")
	r.URL.Query()["a"] = nil
	delete(r.URL.Query(), "a")
	show(q.Get("a"), r.URL.Query().Get("a"))
}

func mutatedSlice(r *request) {
	r.URL.Query()["b"][0] = "changed"
	values := r.URL.Query()["b"]
	values[0] = "changed"
	for _, all := range r.URL.Query() {
		all[0] = "changed"
	}
	show(r.URL.Query().Get("b"))
}

func rawQueryAssigned(r *request) {
	a := r.URL.Query().Get("a")
	r.URL.RawQuery = "a=9"
	b := r.URL.Query().Get("a")
	r = &request{&url.URL{}}
	show(a, b, r.URL.Query().Get("a"))
}

func viaAlias(r *request) {
	u := r.URL
	a := r.URL.Query().Get("a")
	u.RawQuery = "a=9"
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func viaStringPointer(r *request) {
	raw := &r.URL.RawQuery
	a := r.URL.Query().Get("a")
	*raw = "a=9"
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func viaWholeStruct(r *request) {
	all := []url.URL{*r.URL}
	r.URL = &all[0]
	a := r.URL.Query().Get("a")
	clear(all)
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func rewrite(r *request) {
	if r.URL != nil {
		r.URL.RawQuery = "a=9"
		return
	}
}

func viaHelper(r *request) {
	a := r.URL.Query().Get("a")
	rewrite(r)
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func ping(n int) {
	if n > 0 {
		pong(n)
	}
}

func pong(n int) { ping(n - 1); current.RawQuery = "a=9" }

func viaGlobal(r *request) {
	a := r.URL.Query().Get("a")
	ping(1)
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func viaCallback(r *request) {
	a := r.URL.Query().Get("a")
	a = strings.Map(func(c rune) rune { rewrite(r); return c }, a)
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func viaGoroutine(r *request) {
	turn := make(chan bool)
	go func() { <-turn; rewrite(r); turn <- true }()
	a := r.URL.Query().Get("a")
	turn <- true
	<-turn
	show(a, r.URL.Query().Get("a")) // want repeatedquery advice
}

func laterInLoop(r *request) {
	n := len(r.URL.Query())
	for range 2 {
		n += len(r.URL.Query()) // want repeatedquery advice
		rewrite(r)
	}
	show(n)
}

func exclusive(r *request) {
	if len(words) == 0 {
		show(r.URL.Query().Get("a"))
	} else {
		show(r.URL.Query().Get("b"))
	}
}

func notDominated(r *request) {
	a := ""
	if len(words) == 0 {
		a = r.URL.Query().Get("a")
	}
	show(a, r.URL.Query().Get("b")) // want repeatedquery advice
}

func guarded(r *request) {
	show(r.URL != nil && r.URL.Query().Has("a") && r.URL.Query().Has("b")) // want repeatedquery advice
}

func noisy() string { show("noisy"); return "" }

func effectFirst(r *request) {
	show(noisy(), r.URL.Query().Get("a"), r.URL.Query().Get("b")) // want repeatedquery advice
}

func handedOn(r *request) {
	drop := func(q url.Values) { q.Del("a") }
	drop(r.URL.Query())
	show(r.URL.Query().Get("a"))
}

func onlyTheFirstTwo(r *request) {
	a := r.URL.Query().Get("a")
	b := r.URL.Query().Get("b") // want repeatedquery fix
	rewrite(r)
	show(a, b, r.URL.Query().Get("a"))
}

func nameTaken(r *request) {
	a := r.URL.Query().Get("a")
	if query := "inner"; a != "" {
		show(query, r.URL.Query().Get("b")) // want repeatedquery fix
	}
}
