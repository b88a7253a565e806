package main

import (
	"errors"
	"fmt"
)

type (
	loud  string
	bare  string
	level int
)

func (l loud) String() string { return string(l) + "!" }
func (level) String() string  { return "high" }

var cursor = "start"

func advance() string { cursor += "+"; return "next" }

func formats() {
	a, b, n := "a", "b\xff", -7
	show(fmt.Sprintf("%s:%v", a, b))         // want sprintfjoin fix
	show(fmt.Sprintf("100%% %s\n\xfe", a))   // want sprintfjoin fix
	show(fmt.Sprintf(`"%s"\n`, a))           // want sprintfjoin fix
	show(fmt.Sprintf("%s%s", a, b)[1:])      // want sprintfjoin fix
	show(fmt.Sprintf("%d", n))               // want sprintfjoin fix
	show(fmt.Sprint(uint8(n)))               // want sprintfjoin fix
	show(fmt.Sprintf("%s=%v", a, int32(n)))  // want sprintfjoin fix
	show(fmt.Sprintf("%d", uint64(n)))       // want sprintfjoin fix
	show(fmt.Sprintf("%t", n > 0))           // want sprintfjoin fix
	show(fmt.Sprintf("%d", 'a'<<uint(-4*n))) // want sprintfjoin advice
	show(fmt.Sprintf("<%s>", bare(a)))       // want sprintfjoin advice
	show(fmt.Sprintf("<%s>" /* why */, a))   // want sprintfjoin advice
	show(fmt.Sprintf("<%s>", fmt.Sprint(n))) // want sprintfjoin fix, sprintfjoin fix

	show(fmt.Sprintf("<%s>", loud(a)), fmt.Sprintf("%v", level(n)), fmt.Sprint(level(n)))
	show(fmt.Sprintf("<%s>", errors.New(a)), fmt.Sprintf("<%s>", []byte(a)), fmt.Sprintf("%v", any(a)), fmt.Sprintf("%v", nil))
	show(fmt.Sprintf("%5s", a), fmt.Sprintf("%[1]s%[1]s", a), fmt.Sprintf("%x", a), fmt.Sprintf("%03d", n), fmt.Sprintf("%v", 1e21))
	show(fmt.Sprintf("%d-%d", n, n), fmt.Sprintf("n=%d", n), fmt.Sprintf("%q", b), fmt.Sprint(a, n), wrap(loud(a)))

	show(fmt.Sprintf("%s-%s", cursor, advance())) // want sprintfjoin advice
	show(fmt.Sprintf("%s-", cursor), advance())   // want sprintfjoin advice
	show(fmt.Sprintf("%s-%s", a, advance()))      // want sprintfjoin fix

	const layout = "[%s]"
	show(fmt.Sprintf(layout, a)) // want sprintfjoin advice
	switch a {
	case "a", fmt.Sprintf("a"): // want sprintfjoin advice
	}
	strconv := "shadow"
	show(strconv, fmt.Sprintf("%d", n)) // want sprintfjoin advice
}

func wrap[T ~string](v T) string { return fmt.Sprintf("<%s>", v) }
