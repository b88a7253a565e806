package goprog

import (
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/gotype"
)

// names is what stripping removes.
type names struct {
	file    *elf.File
	symbols []Symbol // by address
	// linked has each symbol at its address in file.
	linked map[string]uint64
	// functions has their addresses there.
	functions map[uint64]bool
	textShift uint64
	dwarf     *gotype.DWARF
}

// A Symbol is a global variable.
type Symbol struct {
	Name string
	Extent
	linked uint64
}

// readSymbols places each variable by the start of its section, since linking
// again without -s moves the sections but nothing within them.
func (n *names) readSymbols(file *elf.File, m Module) {
	*n = names{file: file, linked: map[string]uint64{}, functions: map[uint64]bool{}}
	all, _ := file.Symbols() // a stripped file has none
	for _, s := range all {
		if n.linked[s.Name] = s.Value; elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			n.functions[s.Value] = true
		}
	}
	n.textShift = m.Text.Start - n.linked["runtime.text"]
	for i, name := range sectionNames {
		section := n.section(name)
		for _, s := range all {
			if s.Size > 0 && elf.ST_TYPE(s.Info) == elf.STT_OBJECT && section.Holds(s.Value) {
				start := s.Value - section.Start + m.Sections[i].Start
				n.symbols = append(n.symbols, Symbol{s.Name, Extent{start, start + s.Size}, s.Value})
			}
		}
	}
	slices.SortFunc(n.symbols, func(a, b Symbol) int { return cmp.Compare(a.Start, b.Start) })
}

func (n *names) section(name string) Extent {
	return Extent{n.linked["runtime."+name], n.linked["runtime.e"+name]}
}

func (n *names) symbolNamed(name string) (Symbol, bool) {
	if i := slices.IndexFunc(n.symbols, func(s Symbol) bool { return s.Name == name }); i >= 0 {
		return n.symbols[i], true
	}
	return Symbol{}, false
}

// Symbols lists the global variables by address. A stripped program has none.
func (p *Program) Symbols() []Symbol { return p.names.symbols }

// UseNamesOf takes symbols, and later DWARF, from an unstripped executable. That must have
// the same code and variables as the program, but may have been linked with other flags.
func (p *Program) UseNamesOf(exe io.ReaderAt) error {
	build, err := buildinfo.Read(exe)
	if err != nil {
		return ErrNotGo
	}
	file, err := elf.NewFile(exe)
	if err != nil || file.Machine != p.exe.Machine {
		return fmt.Errorf("%w: it is for another system", ErrOtherBuild)
	}
	if build.GoVersion != p.build.GoVersion || build.Path != p.build.Path {
		return fmt.Errorf("%w: it is %s built with %s, and the process is %s built with %s",
			ErrOtherBuild, build.Path, build.GoVersion, p.build.Path, p.build.GoVersion)
	}
	var n names
	if n.readSymbols(file, p.Modules[0]); len(n.symbols) == 0 {
		return errors.New("stripped too; build it from the same source without -s and -w")
	}
	for f := range p.Funcs() {
		// Symbols spell some names otherwise, and C may have the same one.
		if _, named := n.linked[f.Name]; named && !n.functions[f.Start-n.textShift] {
			return fmt.Errorf("%w: its code differs", ErrOtherBuild)
		}
	}
	for i, name := range sectionNames {
		if n.section(name).Size() != p.Modules[0].Sections[i].Size() {
			return fmt.Errorf("%w: its variables differ", ErrOtherBuild)
		}
	}
	p.names = n
	return nil
}

// NameBytes is about how much memory ReadDWARF takes.
func (p *Program) NameBytes() (size units.Bytes) {
	for _, s := range p.names.file.Sections {
		if strings.Contains(s.Name, "debug_") {
			size += units.Bytes(s.Size)
		}
	}
	return 2 * size
}

// ReadDWARF reports whether there is any. It takes about a second for a large program.
func (p *Program) ReadDWARF() bool {
	if len(p.names.symbols) == 0 {
		return false
	}
	d, err := gotype.ReadDWARF(p.names.file)
	if err != nil || d.RuntimeStruct("runtime.g") == nil {
		return false
	}
	p.names.dwarf, p.RuntimeStruct = d, d.RuntimeStruct
	p.correct(d.RuntimeStruct)
	for name := range p.fields {
		if value, ok := d.Constants["runtime."+name]; ok {
			p.fields[name] = Field{Offset: uint64(value)}
		}
	}
	return true
}

// TypeOf gives a variable's type. It is nil without DWARF.
func (p *Program) TypeOf(s Symbol) *gotype.Type {
	if p.names.dwarf == nil {
		return nil
	}
	return p.names.dwarf.Global(s.linked)
}

// Locals is gotype.DWARF.Locals. There are none without DWARF.
func (p *Program) Locals(f *Func, pc uint64) []gotype.Local {
	if p.names.dwarf == nil {
		return nil
	}
	return p.names.dwarf.Locals(f.Start-p.names.textShift, pc-p.names.textShift)
}

// Captured lists the variables in a closure of f. There are none without DWARF.
func (p *Program) Captured(f *Func) []gotype.Field {
	if p.names.dwarf == nil {
		return nil
	}
	return p.names.dwarf.Captured(f.Start - p.names.textShift)
}
