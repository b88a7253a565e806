// Package goprog finds its way around a Go program in memory, stripped or not: the
// runtime's variables and the layout of its structs, functions, types and stacks.
//
// All of that is private to the runtime. layouts.csv holds what differs between releases.
package goprog

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
)

var (
	// ErrNotGo says that the executable was not built by Go.
	ErrNotGo = errors.New("not a Go program")
	// ErrUnsupported marks a Go program whose runtime gctriage cannot read.
	ErrUnsupported = errors.New("cannot be read")
	// ErrOtherBuild says that an executable is not the one that ran.
	ErrOtherBuild = errors.New("not the same build")
)

// A Program is a Go executable together with its memory. It is not safe for concurrent use, Read aside.
type Program struct {
	Version gc.Version
	Arch    string
	// BuildID is empty where the linker left it out.
	BuildID string
	Layout
	// Modules are the executable and then its plugins.
	Modules []Module
	Types   *gotype.Descriptors
	// RuntimeStruct gives a struct such as "runtime.g", or nil if the executable does not describe it.
	RuntimeStruct func(name string) *gotype.Type

	memory  process.Memory
	exe     *elf.File
	build   *buildinfo.BuildInfo
	shift   uint64 // from the linker's addresses to those in memory
	funcs   funcTable
	names   names
	catalog []gotype.Entry
	// runtimeUses counts, for each address, the functions of the runtime that refer to it.
	runtimeUses map[uint64]int
}

// Open reads exe, which began to run at the address entry in memory.
func Open(memory process.Memory, exe io.ReaderAt, entry uint64) (*Program, error) {
	build, err := buildinfo.Read(exe)
	if err != nil {
		return nil, ErrNotGo
	}
	file, err := elf.NewFile(exe)
	if err != nil {
		return nil, fmt.Errorf("it %w: it was not built for Linux", ErrUnsupported)
	}
	p := &Program{
		Version: gc.ParseVersion(build.GoVersion), memory: memory, exe: file, build: build, shift: entry - file.Entry,
		Arch: map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine],
	}
	if p.Arch == "" {
		return nil, fmt.Errorf("it %w: it was built for %v, and only amd64 and arm64 are known", ErrUnsupported,
			file.Machine)
	}
	if p.Layout, err = releaseLayout(p.Version, p.Arch); err != nil {
		return nil, err
	}
	if err := p.checkBuildID(); err != nil {
		return nil, err
	}
	if err := p.readModules(); err != nil {
		return nil, err
	}
	p.names.readSymbols(file, p.Modules[0])
	p.RuntimeStruct = p.describedStructs()
	p.correct(p.RuntimeStruct)
	return p, nil
}

// Since reports whether the program was built with Go 1.minor or later.
func (p *Program) Since(minor int) bool { return p.Version.Since(minor) }

// Linked gives the address that the linker chose for addr, which is the same in every run.
func (p *Program) Linked(addr uint64) uint64 { return addr - p.shift }

// Standard reports whether a function seems to be of the standard library.
func (p *Program) Standard(function string) bool {
	first, _, nested := strings.Cut(function, "/")
	if !nested {
		first, _, _ = strings.Cut(function, ".")
	}
	own, _, _ := strings.Cut(p.build.Main.Path, "/")
	return !strings.Contains(first, ".") && first != "main" && first != own
}

// checkBuildID compares the executable with its first page in memory, which a core file usually keeps.
func (p *Program) checkBuildID() error {
	const noteHead, pageSize = 16, 4096
	if p.shift%pageSize != 0 || p.exe.Type == elf.ET_EXEC && p.shift != 0 {
		return ErrOtherBuild
	}
	section := p.exe.Section(".note.go.buildid")
	if section == nil {
		return nil
	}
	note, err := section.Data()
	if err != nil || len(note) < noteHead {
		return err
	}
	p.BuildID = string(bytes.TrimRight(note[noteHead:], "\x00"))
	loaded := process.Range{Addr: section.Addr + p.shift, Data: make([]byte, len(note))}
	if p.memory.Read(loaded) == nil && !bytes.Equal(loaded.Data, note) {
		return ErrOtherBuild
	}
	return nil
}

// segment gives the part of the executable that is loaded at r, or nil.
func (p *Program) segment(r process.Range) *elf.Prog {
	at := r.Addr - p.shift
	i := slices.IndexFunc(p.exe.Progs, func(s *elf.Prog) bool {
		return s.Type == elf.PT_LOAD && at >= s.Vaddr && at-s.Vaddr < s.Filesz &&
			uint64(len(r.Data)) <= s.Filesz-(at-s.Vaddr)
	})
	if i < 0 {
		return nil
	}
	return p.exe.Progs[i]
}

// Read fills the ranges one by one. What cannot change comes from the executable: a core file
// leaves it out, and reading it from a process would add to its RSS.
func (p *Program) Read(ranges ...process.Range) (err error) {
	for _, r := range ranges {
		if s := p.segment(r); s != nil && s.Flags&elf.PF_W == 0 {
			_, err = s.ReadAt(r.Data, int64(r.Addr-p.shift-s.Vaddr))
		} else {
			err = p.memory.Read(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// largestRead keeps a damaged length from exhausting memory.
const largestRead = 1 << 30

// Bytes reads size bytes at addr.
func (p *Program) Bytes(addr, size uint64) (process.Range, error) {
	if size > largestRead {
		return process.Range{}, fmt.Errorf("%w at %#x", process.ErrUnmapped, addr)
	}
	// The last byte comes first, so that a damaged length costs nothing.
	if size > 1<<20 {
		if err := p.Read(process.Range{Addr: addr + size - 1, Data: make([]byte, 1)}); err != nil {
			return process.Range{}, err
		}
	}
	r := process.Range{Addr: addr, Data: make([]byte, size)}
	if err := p.Read(r); err != nil {
		return process.Range{}, err
	}
	return r, nil
}

// Value reads a field of the struct at addr.
func (p *Program) Value(addr uint64, f Field) (uint64, error) {
	r, err := p.Bytes(addr+f.Offset, min(f.Size, 8))
	return Field{Size: f.Size}.In(r.Data), err
}

// Pointers reads the slice of pointers whose header is at addr, without those that are nil.
// The runtime lengthens its lists before it fills the new place, and a stop can fall between.
func (p *Program) Pointers(addr uint64) ([]uint64, error) {
	header, err := p.Bytes(addr, 16)
	if err != nil {
		return nil, err
	}
	array, err := p.Bytes(header.Word(addr), 8*min(header.Word(addr+8), largestRead))
	words := make([]uint64, len(array.Data)/8)
	for i := range words {
		words[i] = array.Word(array.Addr + 8*uint64(i))
	}
	return slices.DeleteFunc(words, func(word uint64) bool { return word == 0 }), err
}

// constant reads what needs no relocation from the executable alone. It is empty if that has no such bytes.
func (p *Program) constant(addr, size uint64) []byte {
	s := p.segment(process.Range{Addr: addr})
	if s == nil {
		return nil
	}
	skip := addr - p.shift - s.Vaddr
	data := make([]byte, min(size, s.Filesz-skip, largestRead))
	n, _ := s.ReadAt(data, int64(skip))
	return data[:n]
}
