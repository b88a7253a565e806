package advice

import (
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
)

func two() (string, string)       { return "a", "b" }
func pair() (string, int)         { return "a", 1 }
func writer() (io.Writer, string) { return nil, "" }

// Odd has calls whose arguments are not one expression each.
func Odd[S ~[]E, E any](items S, names []string) (out S) {
	m := map[any]int{}
	for i := range names {
		m[nil] = i
		_, _ = strings.Contains(two()), strings.Repeat(pair())
		_, _ = fmt.Sprintf(pair()), fmt.Sprint(two())
		_ = []byte(fmt.Sprintln(two())) // want bytecopy advice
		_ = strings.NewReplacer(two())
		_, _ = regexp.MatchString(two())
		_, _ = io.WriteString(writer())
		_ = (*url.URL).Query(nil)
		pool.Put(nil)
	}
	for _, item := range items {
		out = append(out, item)
	}
	return out
}
