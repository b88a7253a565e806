// Command shop allocates in several ways, and writes its heap profile.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"

	"example.com/shop/store"
)

var list store.List[byte]

func init() { runtime.MemProfileRate = 16 << 10 }

func reset(n int) {
	defer list.Reset(n)
}

func main() {
	s := store.New()
	for id := range 100_000 {
		s.Add(&store.Player{ID: id, Name: "ab"})
	}
	for name := range s.Names() {
		func() { reset(len(name)) }()
	}
	runtime.GC()
	f, err := os.Create(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := pprof.WriteHeapProfile(f); err != nil {
		log.Fatal(err)
	}
	runtime.KeepAlive(s)
}
