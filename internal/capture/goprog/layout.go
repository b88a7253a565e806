package goprog

import (
	_ "embed"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/capture/gotype"
)

// layouts has a row for each struct, field and constant of package runtime that gctriage uses,
// and a column for each release and processor. A cell is "offset:size", a constant's value, or
// empty where the release has no such thing.
//
// To add a row or a release, add its name. Then, with the go command of every release, run
//
//	go test -run Layouts -update -go /path/to/go1.19,/path/to/go1.20,...
//
//go:embed layouts.csv
var layouts string

// A Field is a part of a struct, or the whole. Its Size is 0 in a release that lacks it.
type Field struct{ Offset, Size uint64 }

// In gives the field's value in the struct's bytes, or its first word if it is longer.
// It is 0 past their end.
func (f Field) In(data []byte) uint64 {
	if f.Offset+min(f.Size, 8) > uint64(len(data)) {
		return 0
	}
	switch data = data[f.Offset:]; {
	case f.Size >= 8:
		return binary.LittleEndian.Uint64(data)
	case f.Size >= 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case f.Size >= 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case f.Size == 1:
		return uint64(data[0])
	}
	return 0
}

// A Layout says where one build of the runtime keeps things.
type Layout struct{ fields map[string]Field }

// Field takes a row of layouts.csv, such as "g.sched.sp" or "g". Any other name is a bug, and panics.
func (l Layout) Field(name string) Field {
	f, ok := l.fields[name]
	if !ok {
		panic("layouts.csv has no row " + name)
	}
	return f
}

// Constant takes a row of layouts.csv. It is 0 in a release that lacks it.
func (l Layout) Constant(name string) uint64 { return l.Field(name).Offset }

func layoutRows() [][]string {
	r := csv.NewReader(strings.NewReader(layouts))
	r.FieldsPerRecord = -1 // a row that was just added has only its name
	rows, _ := r.ReadAll() // the tests read it too
	return rows
}

func columnName(v gc.Version, arch string) string { return fmt.Sprintf("1.%d %s", v.Oldest, arch) }

func releaseLayout(v gc.Version, arch string) (Layout, error) {
	rows := layoutRows()
	column := slices.Index(rows[0], columnName(v, arch))
	if column < 0 {
		oldest, newest := strings.Fields(rows[0][1])[0], strings.Fields(rows[0][len(rows[0])-1])[0]
		return Layout{}, fmt.Errorf("it %w: it was built with %v, and this gctriage knows Go %s to %s; "+
			"use a newer gctriage, or give a heap profile to gctriage analyze", ErrUnsupported, v, oldest, newest)
	}
	l := Layout{map[string]Field{}}
	for _, row := range rows[1:] {
		var f Field
		if column < len(row) {
			_, _ = fmt.Sscanf(row[column], "%d:%d", &f.Offset, &f.Size) // what is absent stays 0
		}
		l.fields[row[0]] = f
	}
	return l, nil
}

// correct takes the layout of each struct that the executable itself describes. A patch
// release or an experiment may have moved a field.
func (l Layout) correct(structNamed func(string) *gotype.Type) {
	for name := range l.fields {
		structName, path, _ := strings.Cut(name, ".")
		switch t := structNamed("runtime." + structName); {
		case t == nil:
		case path == "":
			l.fields[name] = Field{Size: t.Size}
		default:
			l.fields[name] = Field{}
			if f, ok := t.Field(path); ok {
				l.fields[name] = Field{f.Offset, f.Type.Size}
			}
		}
	}
}

// describedStructs finds the runtime's structs that have descriptors, starting from
// the functions that allocate goroutines and processors.
func (p *Program) describedStructs() func(string) *gotype.Type {
	structs, seen := map[string]*gotype.Type{}, map[*gotype.Type]bool{nil: true}
	var visit func(*gotype.Type)
	visit = func(t *gotype.Type) {
		if seen[t] {
			return
		}
		if seen[t] = true; t.Kind == gotype.Struct {
			structs[t.Name] = t
		}
		visit(t.Parts().Elem)
		for _, field := range t.Parts().Fields {
			visit(field.Type)
		}
	}
	for _, name := range []string{"runtime.malg", "runtime.procresize"} {
		for addr := range p.references(p.FuncNamed(name)) {
			if p.Types.Linked(addr) && p.Types.At(addr) != nil {
				visit(p.Types.At(addr).Type)
			}
		}
	}
	return func(name string) *gotype.Type { return structs[name] }
}
