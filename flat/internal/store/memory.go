package store

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// memory hands out zeroed blocks, from the Go heap or from mappings. A heap
// block is never reused: strings may point into it long after it was freed.
type memory struct {
	offHeap bool
	// minBlock is the smallest block worth asking for.
	minBlock int
	// chunkBits is the logarithm of the largest chunk that bodies share.
	chunkBits uint

	mu          sync.Mutex
	mappings    mappings
	mappedBytes int64
}

const heapChunkBits = 16

// spare is a heap chunk of the largest size, made while no lock was held. Making
// one takes so long that the goroutines that wait for the shard go to sleep.
var spare atomic.Pointer[[1 << heapChunkBits]byte]

func makeSpare() {
	block := new([1 << heapChunkBits]byte)
	// Page faults, too, are better taken now.
	for i := 0; i < len(block); i += os.Getpagesize() {
		block[i] = 0
	}
	spare.Store(block)
}

// mappings holds mapped blocks by their first byte.
type mappings map[*byte][]byte

func newMemory(offHeap bool) *memory {
	if offHeap {
		// Linux allows a process 65,530 mappings, so they must be large.
		return &memory{offHeap: true, minBlock: os.Getpagesize(), chunkBits: 20}
	}
	// One string that a caller keeps pins its whole chunk, so chunks must be
	// small; yet each is an object for the collector to mark.
	return &memory{minBlock: 256, chunkBits: heapChunkBits}
}

// roundUp returns a size for which alloc wastes little.
func (m *memory) roundUp(size int) int {
	step := m.minBlock
	if !m.offHeap && size > 32<<10 {
		// The runtime gives such objects whole pages.
		step = 8 << 10
	}
	return (size + step - 1) / step * step
}

func (m *memory) alloc(size int) []byte {
	if !m.offHeap {
		return make([]byte, size)
	}
	block, err := raw.Map(size)
	if err != nil {
		// The heap may still have room, and a write must not be lost.
		return make([]byte, size)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.mappings == nil {
		m.mappings = make(mappings)
	}
	m.mappings[&block[0]] = block
	m.mappedBytes += int64(size)
	return block
}

func (m *memory) free(block []byte) {
	if !m.offHeap {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// A block that fails to unmap stays listed, for Close to try again.
	if _, mapped := m.mappings[&block[0]]; mapped && raw.Unmap(block) == nil {
		delete(m.mappings, &block[0])
		m.mappedBytes -= int64(len(block))
	}
}

func (m *memory) mapped() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.mappedBytes
}

// detach hands every mapping over to the caller.
func (m *memory) detach() mappings {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := m.mappings
	m.mappings, m.mappedBytes = nil, 0
	return all
}

func (all mappings) unmap() error {
	var errs []error
	for _, block := range all {
		if err := raw.Unmap(block); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
