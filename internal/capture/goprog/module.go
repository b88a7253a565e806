package goprog

import (
	"debug/elf"
	"errors"
	"slices"

	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// An Extent is the addresses from Start up to End.
type Extent struct{ Start, End uint64 }

// Size is in bytes.
func (e Extent) Size() uint64 { return e.End - e.Start }

// Holds reports whether addr is within the extent.
func (e Extent) Holds(addr uint64) bool { return e.Start <= addr && addr < e.End }

// A Section is global variables.
type Section struct {
	Extent
	// Mask is where a bit for each word marks the pointers; 0 if there are none.
	Mask uint64
}

// sectionNames are the runtime's, in the order of Module.Sections.
var sectionNames = [...]string{"data", "bss", "noptrdata", "noptrbss"}

// A Module is the executable or a plugin, from the runtime's moduledata.
type Module struct {
	Text     Extent
	Sections [len(sectionNames)]Section

	types            Extent
	rodata, funcData uint64
}

// mostModules ends a damaged list.
const mostModules = 1000

func (p *Program) readModules() error {
	addr, err := p.findModule()
	if err != nil {
		return err
	}
	var areas []gotype.Area
	for ; addr != 0 && len(p.Modules) < mostModules; addr, _ = p.Value(addr, p.Field("moduledata.next")) {
		r, err := p.Bytes(addr, p.Field("moduledata").Size)
		if err != nil {
			return err
		}
		field := func(name string) uint64 { return p.Field("moduledata." + name).In(r.Data) }
		extent := func(name string) Extent { return Extent{field(name), field("e" + name)} }
		m := Module{Text: extent("text"), types: extent("types"), rodata: field("rodata"), funcData: field("gofunc")}
		for i, name := range sectionNames {
			m.Sections[i].Extent = extent(name)
		}
		m.Sections[0].Mask, m.Sections[1].Mask = field("gcdatamask.bytedata"), field("gcbssmask.bytedata")
		if p.Modules == nil {
			if err := p.readFuncs(r, m); err != nil {
				return err
			}
		}
		p.Modules, areas = append(p.Modules, m), append(areas, gotype.Area(m.types))
	}
	p.Types = gotype.NewDescriptors(p, areas, p.Version)
	return nil
}

// findModule searches the program's variables for the first moduledata. That begins with a
// pointer to the function table's header, and a slice of the names that follow the header.
func (p *Program) findModule() (uint64, error) {
	const headerSize, mostPadding = 72, 64
	for _, s := range slices.Backward(p.exe.Progs) {
		if s.Type != elf.PT_LOAD || s.Flags&elf.PF_W == 0 {
			continue
		}
		r, err := p.Bytes(s.Vaddr+p.shift, s.Filesz)
		if errors.Is(err, process.ErrUnmapped) {
			continue
		} else if err != nil {
			return 0, err
		}
		for at := (r.Addr + 7) &^ 7; at < r.End(); at += 8 {
			header := r.Word(at)
			if r.Word(at+8)-header-headerSize > mostPadding || r.Word(at+16) != r.Word(at+24) {
				continue
			}
			magic := p.constant(header, 4)
			if len(magic) == 4 && magic[0]&^1 == 0xf0 && string(magic[1:]) == "\xff\xff\xff" {
				return at, nil
			}
		}
	}
	return 0, ErrOtherBuild
}

// InData reports whether addr is among the executable's global variables.
func (p *Program) InData(addr uint64) bool {
	return slices.ContainsFunc(p.Modules[0].Sections[:], func(s Section) bool { return s.Holds(addr) })
}
