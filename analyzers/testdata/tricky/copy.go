package main

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
)

var letter = regexp.MustCompile("[a-z]")

func copies() {
	for _, s := range []string{"", "abc\xff"} {
		b := []byte(s)
		show(strings.Contains(string(b), "b"))     // want bytecopy fix
		show(bytes.Index([]byte(s), []byte("c")))  // want bytecopy fix
		show(strings.IndexByte(string(b), 'c'))    // want bytecopy fix
		show(letter.MatchString(string(b)))        // want bytecopy fix
		show(append([]byte(nil), string(b)...))    // want bytecopy fix
		show([]byte(fmt.Sprintf("n=%5d", len(s)))) // want bytecopy fix
		show([]byte(string(b)))                    // want bytecopy advice
		show([]byte(strings.ToUpper(string(b))))   // want bytecopy advice
		show([]byte(fmt.Sprint(s)))                // want bytecopy advice
		show(strings.Contains(string(b), s), string(b) == s, map[string]int{}[string(b)], bytes.Equal([]byte(s), b))

		var out strings.Builder
		out.WriteString(string(b)) // want bytecopy fix
		out.Write([]byte(s))
		io.Writer(&out).Write([]byte(s)) // want bytecopy advice
		show(out.String())

		r := strings.NewReader(string(b))                // want bytecopy advice
		show(strings.IndexByte(string(b), overwrite(b))) // want bytecopy advice
		show(io.ReadAll(r))
	}
}

func overwrite(b []byte) byte { clear(b); return 'a' }
