package main

import "fmt" // fmt goes, this comment stays

func onlyUseOfFmt(n int) string {
	return fmt.Sprintf("%d", n) // want sprintfjoin fix
}
