package main

import (
	. "fmt"
	conv "strconv"
)

func renamedImports(n int) string {
	return conv.Itoa(n) + Sprint(n) // want sprintfjoin fix
}
