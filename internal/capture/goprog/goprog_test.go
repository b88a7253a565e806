package goprog

import (
	"bytes"
	"debug/elf"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
)

var (
	update     = flag.Bool("update", false, "rewrite the columns of layouts.csv for the releases in -go")
	goCommands = flag.String("go", "", "the go commands to try, on both processors, separated by commas (default: this one, on amd64)")
)

// A build is testdata/sample, compiled.
type build struct {
	path string
	data []byte
	file *elf.File
}

func compile(t *testing.T, goCommand, arch string, flags ...string) build {
	t.Helper()
	b := build{path: filepath.Join(t.TempDir(), "sample")}
	cmd := exec.Command(goCommand, slices.Concat([]string{"build", "-o", b.path}, flags, []string{"."})...)
	cmd.Dir = "testdata/sample"
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOROOT=")
	out, err := cmd.CombinedOutput()
	if err == nil {
		b.data, err = os.ReadFile(b.path)
	}
	if err == nil {
		b.file, err = elf.NewFile(bytes.NewReader(b.data))
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return b
}

// Read is the memory of a program that has been loaded but has not run.
func (b build) Read(ranges ...process.Range) error {
	for _, r := range ranges {
		i := slices.IndexFunc(b.file.Progs, func(s *elf.Prog) bool {
			return s.Type == elf.PT_LOAD && r.Addr-s.Vaddr < s.Memsz
		})
		if i < 0 {
			return process.ErrUnmapped
		}
		_, _ = b.file.Progs[i].ReadAt(r.Data, int64(r.Addr-b.file.Progs[i].Vaddr)) // the rest is zero
	}
	return nil
}

func (b build) open(t *testing.T) *Program {
	t.Helper()
	p, err := Open(b, bytes.NewReader(b.data), b.file.Entry)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func eachToolchain(t *testing.T, test func(t *testing.T, goCommand, column string)) {
	commands, arches := []string{"go"}, []string{"amd64"}
	if *goCommands != "" {
		commands, arches = strings.Split(*goCommands, ","), []string{"amd64", "arm64"}
	}
	for _, command := range commands {
		version, err := exec.Command(command, "version").Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, arch := range arches {
			column := columnName(gc.ParseVersion(string(version)), arch)
			t.Run(column, func(t *testing.T) { test(t, command, column) })
		}
	}
}

func TestLayoutsAgreeWithDWARF(t *testing.T) {
	rows := layoutRows()
	eachToolchain(t, func(t *testing.T, goCommand, column string) {
		d, err := gotype.ReadDWARF(compile(t, goCommand, strings.Fields(column)[1]).file)
		index := slices.Index(rows[0], column)
		if err != nil || index < 0 {
			t.Fatalf("column %d of layouts.csv, DWARF: %v", index, err)
		}
		l := Layout{map[string]Field{}}
		for _, row := range rows[1:] {
			l.fields[row[0]] = Field{}
		}
		l.correct(d.RuntimeStruct)
		for i, row := range rows[1:] {
			row = append(row, make([]string, len(rows[0])-len(row))...)
			want := ""
			if value, ok := d.Constants["runtime."+row[0]]; ok {
				want = fmt.Sprint(value)
			} else if f := l.Field(row[0]); f.Size > 0 {
				want = fmt.Sprintf("%d:%d", f.Offset, f.Size)
			}
			if row[index] != want && !*update {
				t.Errorf("%s is %q in layouts.csv, but %q in DWARF", row[0], row[index], want)
			}
			row[index], rows[i+1] = want, row
		}
	})
	if *update {
		var text bytes.Buffer
		if err := errors.Join(csv.NewWriter(&text).WriteAll(rows),
			os.WriteFile("layouts.csv", text.Bytes(), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestGlobalsAreFoundWithoutSymbols(t *testing.T) {
	eachToolchain(t, func(t *testing.T, goCommand, column string) {
		p := compile(t, goCommand, strings.Fields(column)[1]).open(t)
		for _, name := range slices.Sorted(maps.Keys(globals)) {
			want, _ := p.names.symbolNamed(name)
			if got, ok := p.locate(globals[name]); !ok || got != want.Start {
				i := slices.IndexFunc(p.Symbols(), func(s Symbol) bool { return s.Holds(got) })
				t.Errorf("%s found at %#x (%s), want %#x", name, got, p.Symbols()[max(i, 0)].Name, want.Start)
			}
		}
	})
}

func TestNamesComeFromTheSameSourceLinkedAgain(t *testing.T) {
	eachToolchain(t, func(t *testing.T, goCommand, column string) {
		arch := strings.Fields(column)[1]
		stripped := compile(t, goCommand, arch, "-ldflags=-s -w")
		p := stripped.open(t)
		if len(p.Symbols()) > 0 || p.ReadDWARF() {
			t.Fatal("a stripped program has names")
		}
		if err := p.UseNamesOf(bytes.NewReader(stripped.data)); err == nil {
			t.Error("names came from a stripped file")
		}
		other := compile(t, goCommand, arch, "-tags=more")
		if err := p.UseNamesOf(bytes.NewReader(other.data)); !errors.Is(err, ErrOtherBuild) {
			t.Errorf("names of other code: got %v, want ErrOtherBuild", err)
		}
		if err := p.UseNamesOf(bytes.NewReader(compile(t, goCommand, arch).data)); err != nil || !p.ReadDWARF() {
			t.Fatalf("no names: %v", err)
		}
		s, _ := p.names.symbolNamed("main.sessions")
		if user := p.Users()[s.Start]; user != "main.remember" {
			t.Errorf("main.sessions is used by %q, want main.remember", user)
		}
		sessions := p.TypeOf(s)
		parts := sessions.Parts()
		if sessions.Name != "map[string]*main.session" || parts.Group == nil || parts.Elem.Name != "*main.session" {
			t.Errorf("main.sessions is a %s of %+v", sessions.Name, parts)
		}
	})
}

func TestPlacesIncludeInlinedCalls(t *testing.T) {
	eachToolchain(t, func(t *testing.T, goCommand, column string) {
		p := compile(t, goCommand, strings.Fields(column)[1], "-ldflags=-s -w").open(t)
		seen := map[string]bool{}
		for f, pc := p.FuncNamed("main.remember"), uint64(0); pc < f.Size(); pc++ {
			chain := ""
			for _, place := range p.Places(f.Start + pc) {
				chain += fmt.Sprintf("%s %s:%d;", place.Function, filepath.Base(place.File), place.Line)
			}
			seen[chain] = true
		}
		if want := "main.newSession main.go:16;main.remember main.go:20;"; !seen[want] {
			t.Errorf("no instruction is at %s; got %v", want, seen)
		}
	})
}

func TestOpenRefuses(t *testing.T) {
	b := compile(t, "go", "amd64")
	version := []byte(b.open(t).Version.Name)
	future := bytes.ReplaceAll(b.data, version, append([]byte("go1.99"), version[len("go1.99"):]...))
	for name, c := range map[string]struct {
		exe  []byte
		want error
	}{
		"a script":        {[]byte("#!/bin/sh\n"), ErrNotGo},
		"a later release": {future, ErrUnsupported},
		"another build":   {compile(t, "go", "amd64", "-tags=more").data, ErrOtherBuild},
	} {
		if _, err := Open(b, bytes.NewReader(c.exe), b.file.Entry); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
