//go:build more

package main

var more []string

func init() { more = append(more, "another build") }
