// Package corefile reads a Linux core file, as the kernel or gdb's gcore writes one.
package corefile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// largestNotes has room for the registers of 20,000 threads.
const largestNotes = 256 << 20

// A Core is a process as it was.
type Core struct {
	PID int
	// Exe is where its executable was. It may be empty.
	Exe string
	// Entry is where that began to run.
	Entry   uint64
	Threads []process.Thread
	Written time.Time
	Size    units.Bytes

	file     *os.File
	segments []elf.ProgHeader // by address
}

// Open reads a core's table of contents.
func Open(path string) (*Core, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	c := &Core{file: file}
	if err := c.index(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Close releases the file.
func (c *Core) Close() { c.file.Close() }

func (c *Core) cutOff() error {
	return fmt.Errorf("the core file is cut off at %v; copy it again, or make another with ulimit -c unlimited "+
		"and enough free disk", c.Size)
}

func (c *Core) index() error {
	info, err := c.file.Stat()
	if err != nil {
		return err
	}
	c.Written, c.Size = info.ModTime(), units.Bytes(info.Size())
	f, err := elf.NewFile(c.file)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return c.cutOff()
	case err != nil:
		return fmt.Errorf("not a readable core file (%w); make another with gcore PID", err)
	case f.Type != elf.ET_CORE:
		return errors.New("this is a program, not a core file; give its PID, or the core and then --exe PROGRAM")
	}
	arch := map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[f.Machine]
	if arch == "" || f.Class != elf.ELFCLASS64 {
		return fmt.Errorf("the core is from an %v processor; only amd64 and arm64 can be read", f.Machine)
	}
	noteBytes := uint64(0)
	for _, prog := range f.Progs {
		switch {
		case prog.Filesz == 0:
		case prog.Off > uint64(c.Size) || prog.Filesz > uint64(c.Size)-prog.Off:
			return c.cutOff()
		case prog.Type == elf.PT_LOAD:
			c.segments = append(c.segments, prog.ProgHeader)
		case prog.Type == elf.PT_NOTE && noteBytes+prog.Filesz <= largestNotes:
			noteBytes += prog.Filesz
			notes, err := io.ReadAll(prog.Open())
			if err != nil {
				return err
			}
			c.readNotes(arch, notes)
		}
	}
	if c.Entry == 0 || len(c.Threads) == 0 {
		return errors.New("the core file is damaged: it lists no program or no threads; make another with gcore PID")
	}
	slices.SortFunc(c.segments, func(a, b elf.ProgHeader) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	return nil
}

// readNotes takes what it needs of the notes, whose layouts are in the kernel's elfcore.h and binfmt_elf.c.
func (c *Core) readNotes(arch string, notes []byte) {
	const (
		auxv, mappedFiles        = 6, 0x46494c45
		registersAt, processIDAt = 112, 24
	)
	var files []byte
	for len(notes) >= 12 {
		number := func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(notes[4*i:])) }
		start := 12 + (number(0)+3)&^3
		end := start + number(1)
		if end > uint64(len(notes)) {
			break
		}
		switch body := notes[start:end]; elf.NType(number(2)) {
		case elf.NT_PRSTATUS:
			if thread, ok := process.NewThread(arch, body[min(registersAt, len(body)):]); ok {
				c.Threads = append(c.Threads, thread)
			}
		case elf.NT_PRPSINFO:
			if len(body) >= processIDAt+4 {
				c.PID = int(binary.LittleEndian.Uint32(body[processIDAt:]))
			}
		case auxv:
			c.Entry = process.EntryPoint(body)
		case mappedFiles:
			files = body
		}
		notes = notes[min((end+3)&^3, uint64(len(notes))):]
	}
	c.Exe = fileAt(c.Entry, process.Range{Data: files})
}

// fileAt looks in a count, a page size, a start, end and offset for each file, and then their names.
func fileAt(addr uint64, files process.Range) string {
	count := files.Word(0)
	if count > files.End() || !files.Holds(16, 24*count) {
		return ""
	}
	names := files.Data[16+24*count:]
	for i := range count {
		var name []byte
		name, names, _ = bytes.Cut(names, []byte{0})
		if files.Word(16+24*i) <= addr && addr < files.Word(24+24*i) {
			return string(name)
		}
	}
	return ""
}

// Read fills the ranges from what the core holds. That leaves out most of the executable.
func (c *Core) Read(ranges ...process.Range) error {
	for _, r := range ranges {
		for len(r.Data) > 0 {
			i := sort.Search(len(c.segments), func(i int) bool { return c.segments[i].Vaddr > r.Addr }) - 1
			if i < 0 || r.Addr-c.segments[i].Vaddr >= c.segments[i].Filesz {
				return fmt.Errorf("%w at %#x", process.ErrUnmapped, r.Addr)
			}
			segment, skip := c.segments[i], r.Addr-c.segments[i].Vaddr
			n := min(uint64(len(r.Data)), segment.Filesz-skip)
			if _, err := c.file.ReadAt(r.Data[:n], int64(segment.Off+skip)); err != nil {
				return err
			}
			r.Addr, r.Data = r.Addr+n, r.Data[n:]
		}
	}
	return nil
}
