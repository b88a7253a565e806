//go:build linux

package main

import (
	"log"
	"sync"
	"syscall"

	"github.com/gctriage/gctriage/bench/safety/spec"
)

const (
	kib       = 1 << 10
	mib       = 1 << 20
	pageBytes = 4 * kib

	blockBytes   = 64 * kib
	blocksPerMiB = mib / blockBytes
)

// static is the executable's own data. It is empty but in the large build.
var static []byte

// A block is a piece of the live heap: a tree, or buffers.
type block any

// A node takes 16 bytes, and those of its padding.
type node[Padding any] struct {
	_           Padding
	left, right *node[Padding]
}

func tree[Padding any](nodes int) *node[Padding] {
	if nodes == 0 {
		return nil
	}
	left := (nodes - 1) / 2
	return &node[Padding]{left: tree[Padding](left), right: tree[Padding](nodes - 1 - left)}
}

// touched writes to every page, since the kernel charges only for those.
func touched(b []byte) []byte {
	for i := 0; i < len(b); i += pageBytes {
		b[i]++
	}
	return b
}

// buffers allocates total bytes in equal pieces.
func buffers(total, pieces int) [][]byte {
	all := make([][]byte, pieces)
	for i := range all {
		all[i] = touched(make([]byte, total/pieces))
	}
	return all
}

func mapOutside(sizeMiB int) {
	if sizeMiB == 0 {
		return
	}
	b, err := syscall.Mmap(-1, 0, sizeMiB*mib, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	must(err)
	touched(b)
}

func touchStatic(o spec.Outside) {
	size := o.StaticMiB * mib
	switch {
	case size > len(static):
		log.Fatalf("this build has %d MiB of static data, and the spec needs %d", len(static)/mib, o.StaticMiB)
	case o.StaticReadOnly:
		for i := 0; i < size; i += pageBytes {
			static[0] += static[i] // a use, so that the read is not compiled away
		}
	default:
		touched(static[:size])
	}
}

// park starts goroutines that never end, and returns once their stacks have grown.
func park(s spec.Stacks) {
	var parked sync.WaitGroup
	for range s.Goroutines {
		parked.Add(1)
		// A stack that is over half full has doubled to its size, and does not shrink.
		go descend(s.KiB*kib*5/8/frameBytes, &parked)
		parked.Wait()
	}
}

const frameBytes = 512

//go:noinline
func descend(frames int, parked *sync.WaitGroup) byte {
	var frame [frameBytes]byte
	if frames <= 1 {
		parked.Done()
		select {}
	}
	frame[frames%frameBytes] = descend(frames-1, parked)
	return frame[frames/2%frameBytes]
}
