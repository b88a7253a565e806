package goprog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"sort"

	"github.com/gctriage/gctriage/internal/capture/process"
)

// A funcTable is the pclntab, which every Go executable has. runtime/symtab.go is its reader there.
type funcTable struct {
	names, units, files, values, records []byte
	all                                  []Func // by address
	byName                               map[string]*Func
}

// A Func is a function of the executable.
type Func struct {
	Name string
	Extent
	record []byte // the runtime's _func, and all that follows
}

// The start of _func is the same in every release.
var (
	funcName       = Field{4, 4}
	funcArgs       = Field{8, 4}
	funcStackSizes = Field{16, 4}
	funcFiles      = Field{20, 4}
	funcLines      = Field{24, 4}
	funcTables     = Field{28, 4}
	funcUnit       = Field{32, 4}
)

// The numbers of a function's tables and data, from internal/abi/symtab.go.
const (
	stackMapTable, inlineTable                    = 1, 2
	argMaps, localMaps, stackObjects, inlineCalls = 0, 1, 2, 3
)

func uint32At(data []byte, offset uint64) uint64 { return Field{offset, 4}.In(data) }

func from(data []byte, offset uint64) []byte { return data[min(offset, uint64(len(data))):] }

func stringAt(data []byte, offset uint64) string {
	text, _, _ := bytes.Cut(from(data, offset), []byte{0})
	return string(text)
}

func (p *Program) readFuncs(module process.Range, m Module) error {
	table := func(name string, width uint64) []byte {
		at := module.Addr + p.Field("moduledata."+name).Offset
		return p.constant(module.Word(at), width*module.Word(at+8))
	}
	t := &p.funcs
	t.names, t.units, t.files = table("funcnametab", 1), table("cutab", 4), table("filetab", 1)
	t.values, t.records = table("pctab", 1), table("pclntable", 1)
	// Each function has its start and its record, and a last entry has the end.
	index := table("ftab", 8)
	header := process.Range{Data: p.constant(module.Word(module.Addr), 16)}
	if count := header.Word(8); count == 0 || 8*(count+1) != uint64(len(index)) {
		return ErrOtherBuild
	}
	t.all, t.byName = make([]Func, len(index)/8-1), make(map[string]*Func, len(index)/8)
	for i := range t.all {
		entry := index[8*i:]
		record := from(t.records, uint32At(entry, 4))
		f := &t.all[i]
		code := Extent{m.Text.Start + uint32At(entry, 0), m.Text.Start + uint32At(entry, 8)}
		*f = Func{stringAt(t.names, funcName.In(record)), code, record}
		if f.End < f.Start || f.End > m.Text.End+1<<12 {
			return ErrOtherBuild
		}
		// A wrapper for assembly has the same name, and is smaller.
		if other := t.byName[f.Name]; other == nil || other.Size() < f.Size() {
			t.byName[f.Name] = f
		}
	}
	return nil
}

// Funcs gives the executable's functions, by address.
func (p *Program) Funcs() iter.Seq[*Func] {
	return func(yield func(*Func) bool) {
		for i := range p.funcs.all {
			if !yield(&p.funcs.all[i]) {
				return
			}
		}
	}
}

// FuncNamed is nil if the linker left the function out.
func (p *Program) FuncNamed(name string) *Func { return p.funcs.byName[name] }

// FuncAt is nil outside the executable's Go code.
func (p *Program) FuncAt(pc uint64) *Func {
	all := p.funcs.all
	if i := sort.Search(len(all), func(i int) bool { return all[i].End > pc }); i < len(all) && all[i].Holds(pc) {
		return &all[i]
	}
	return nil
}

// Wrapper reports whether the compiler made f up, as it does for a go statement with arguments.
func (p *Program) Wrapper(f *Func) bool { return p.isWrapper(p.Field("_func.funcID").In(f.record)) }

// valueAt reads a table of changes in value and in pc. It is -1 where that says nothing.
func (p *Program) valueAt(f *Func, table, pc uint64) int64 {
	step := uint64(1)
	if p.Arch == "arm64" {
		step = 4
	}
	value, at := int64(-1), f.Start
	for data := from(p.funcs.values, table); table != 0; {
		change, n := binary.Varint(data)
		if n <= 0 || change == 0 && at != f.Start {
			break
		}
		steps, m := binary.Uvarint(data[n:])
		if m <= 0 {
			break
		}
		if value, at, data = value+change, at+steps*step, data[n+m:]; pc < at {
			return value
		}
	}
	return -1
}

// tableValue is the runtime's pcdatavalue.
func (p *Program) tableValue(f *Func, table, pc uint64) int64 {
	if table >= funcTables.In(f.record) {
		return -1
	}
	return p.valueAt(f, uint32At(f.record, p.Field("_func.nfuncdata").Offset+1+4*table), pc)
}

// dataOf is the runtime's funcdata. It is 0 where the function has none.
func (p *Program) dataOf(f *Func, index uint64) uint64 {
	count := p.Field("_func.nfuncdata")
	offset := uint32At(f.record, count.Offset+1+4*(funcTables.In(f.record)+index))
	if index >= count.In(f.record) || offset == 1<<32-1 {
		return 0
	}
	return p.Modules[0].funcData + offset
}

// A Place is a line of source.
type Place struct {
	Function, File string
	Line           int
}

// Places gives the line at pc and, if it was inlined, the calls that led to it. For a
// return address, pass one less.
func (p *Program) Places(pc uint64) []Place { return p.places(pc, true) }

// Calls is Places as a traceback shows them: without the wrappers that the compiler makes.
func (p *Program) Calls(pc uint64) []Place { return p.places(pc, false) }

// isWrapper takes a function's kind. The number for wrappers differs between releases,
// but deferreturn has always had it.
func (p *Program) isWrapper(kind uint64) bool {
	known := p.FuncNamed("runtime.deferreturn")
	return known != nil && kind == p.Field("_func.funcID").In(known.record)
}

func (p *Program) places(pc uint64, wrappers bool) (places []Place) {
	const deepestInlining = 100
	add := func(place Place, kind uint64) {
		if wrappers || !p.isWrapper(kind) {
			places = append(places, place)
		}
	}
	for f, depth := p.FuncAt(pc), 0; f != nil && depth < deepestInlining; depth++ {
		place := Place{Function: f.Name, Line: int(max(0, p.valueAt(f, funcLines.In(f.record), pc)))}
		if file := p.valueAt(f, funcFiles.In(f.record), pc); file >= 0 {
			place.File = stringAt(p.funcs.files, uint32At(p.funcs.units, 4*(funcUnit.In(f.record)+uint64(file))))
		}
		index, calls := p.tableValue(f, inlineTable, pc), p.dataOf(f, inlineCalls)
		if index < 0 || calls == 0 {
			add(place, p.Field("_func.funcID").In(f.record))
			break
		}
		size := p.Field("inlinedCall").Size
		call := p.constant(calls+uint64(index)*size, size)
		name := cmp.Or(p.Field("inlinedCall.nameOff"), p.Field("inlinedCall.func_")) // renamed in Go 1.20
		place.Function = stringAt(p.funcs.names, name.In(call))
		add(place, p.Field("inlinedCall.funcID").In(call))
		pc = f.Start + p.Field("inlinedCall.parentPc").In(call)
	}
	return places
}
