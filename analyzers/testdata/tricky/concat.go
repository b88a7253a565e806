package main

import (
	"bytes"
	"strings"
)

func concats() {
	for _, f := range []func([]string) string{joined, separated, changedByClosure, fromSelect, perIteration, field, rangeTarget} {
		show(f(nil), f(words))
	}
	splits("a,b,,c")
	splits("")
	try(recoversInLoop)
}

func joined(items []string) string {
	s := "> "
	for _, item := range items {
		s += item // want loopconcat fix
		s += ","
	}
	return s
}

func separated(items []string) string {
	var s string
	for _, item := range items {
		if s != "" {
			s = s + "," // want loopconcat advice
		}
		s += item
	}
	return s
}

func changedByClosure(items []string) string {
	s := ""
	mark := func() string { s += "*"; return "" }
	for _, item := range items {
		s += item + mark() // want loopconcat advice
	}
	return s
}

func fromSelect(items []string) string {
	c := make(chan string, 1)
	c <- "first"
	select {
	case s := <-c:
		for _, item := range items {
			s += item // want loopconcat advice
		}
		return s
	}
}

func rangeTarget(items []string) string {
	s := ""
	for _, item := range items {
		s += item // want loopconcat advice
	}
	for _, s = range items {
	}
	return s
}

func perIteration(items []string) (last string) {
	for _, item := range items {
		line := item
		line += "!"
		last = line
		last += "?"
	}
	return last
}

func field(items []string) string {
	var u user
	for _, item := range items {
		u.name += item // want loopconcat advice
	}
	return u.name
}

func splits(text string) {
	for _, part := range strings.Split(text, ",") { // want splitloop fix
		show(part)
	}
	fields := strings.Fields(text) // want splitloop fix
	for _, f := range fields {
		show(f)
	}
	for i, part := range strings.Split(text, ",") {
		show(i, part)
	}
	var u user
	for u.id = range strings.Split(text, ",") {
	}
	show(u)
	data := []byte(text)
	for _, part := range bytes.Split(data, []byte(",")) { // want splitloop advice
		show(part)
		clear(data)
	}
}

func recoversInLoop() {
	defer func() {
		for range strings.Split("a", ",") { // want splitloop advice
			show(recover())
		}
	}()
	panic("recovered")
}
