package p

import "fmt"

type T struct{ name string }

func F(s string) string {
	if fmt.Sprintf("%s!", T{s}.name) == s {
		return fmt.Sprintf("<%s>", s)
	}
	return ""
}
