// Package process reads the memory of another process on Linux, and can stop it
// for a moment. It never writes to it.
package process

import (
	"encoding/binary"
	"errors"
)

var (
	// ErrPermission marks a refusal by the kernel. The error's text gives the next step.
	ErrPermission = errors.New("no permission")
	// ErrEnded says that the process is no longer there.
	ErrEnded = errors.New("the process has ended")
	// ErrUnmapped says that nothing can be read at an address.
	ErrUnmapped = errors.New("the runtime's records point to memory that is missing")
)

// A Range is memory at an address.
type Range struct {
	Addr uint64
	Data []byte
}

// End is the address just past the range.
func (r Range) End() uint64 { return r.Addr + uint64(len(r.Data)) }

// Holds reports whether the size bytes at addr are all in the range.
func (r Range) Holds(addr, size uint64) bool {
	return addr >= r.Addr && addr <= r.End() && size <= r.End()-addr
}

// Part gives the size bytes at addr, or none if they are not all in the range.
func (r Range) Part(addr, size uint64) Range {
	if !r.Holds(addr, size) {
		return Range{}
	}
	return Range{addr, r.Data[addr-r.Addr:][:size]}
}

// Word gives the 64 bits at addr, or 0 outside the range.
func (r Range) Word(addr uint64) uint64 {
	if !r.Holds(addr, 8) {
		return 0
	}
	return binary.LittleEndian.Uint64(r.Data[addr-r.Addr:])
}

// Memory is the address space of a process or a core file.
type Memory interface {
	// Read fills every range, or fails. Several goroutines may call it at once.
	Read(ranges ...Range) error
}

// A Thread is the registers of one stopped thread.
type Thread struct {
	PC, SP uint64
	// LR is the return address, on arm64.
	LR        uint64
	Registers []uint64
}

// NewThread reads registers in the order that ptrace and core files share:
// the kernel's user_regs_struct on amd64, and user_pt_regs on arm64.
func NewThread(arch string, raw []byte) (t Thread, ok bool) {
	words := make([]uint64, len(raw)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(raw[8*i:])
	}
	switch {
	case arch == "amd64" && len(words) >= 27:
		return Thread{PC: words[16], SP: words[19], Registers: words[:15]}, true
	case arch == "arm64" && len(words) >= 34:
		return Thread{PC: words[32], SP: words[31], LR: words[30], Registers: words[:30]}, true
	}
	return Thread{}, false
}

// EntryPoint finds, in an auxiliary vector, where the executable began to run. That tells
// where it was loaded.
func EntryPoint(auxv []byte) uint64 {
	const atEntry = 9
	for ; len(auxv) >= 16; auxv = auxv[16:] {
		if binary.LittleEndian.Uint64(auxv) == atEntry {
			return binary.LittleEndian.Uint64(auxv[8:])
		}
	}
	return 0
}
