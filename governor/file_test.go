package governor

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Every later release must read this file, and read it the same way.
func TestVersion1File(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := Config{GOGC: 1600, MemoryLimit: 1600 * mib, Ramp: 5 * time.Minute, Budget: 2 * gib, Headroom: 1.5, OverrideEnv: true, ObserveOnly: true}
	if got, err := overlay(Config{}, text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for n := range len(text) - len("}\n") {
		if got, err := overlay(Config{}, text[:n]); err == nil {
			t.Errorf("the first %d bytes were taken for %+v", n, got)
		}
	}
}

func TestOverlay(t *testing.T) {
	base := Config{GOGC: 200, Budget: gib}
	for text, want := range map[string]Config{
		`{}`:                                   base,
		`{"gogc": null}`:                       base,
		`{"gogc": 30}`:                         {GOGC: 30, Budget: gib},
		`{"GOGC": 30}`:                         {GOGC: 30, Budget: gib},
		"\ufeff{\r\n\"gogc\": 30\r\n}\r\n":     {GOGC: 30, Budget: gib},
		"\xff\xfe{\x00}\x00":                   base,
		"\xfe\xff\x00{\x00}":                   base,
		`{"memory_limit": 536870912}`:          {GOGC: 200, Budget: gib, MemoryLimit: 512 * mib},
		`{"memory_limit": "off", "ramp": "0"}`: {GOGC: 200, Budget: gib, MemoryLimit: NoLimit},
		`{"mode": "adaptive", "gogc": 400}`:    {Budget: gib},
	} {
		if got, err := overlay(base, []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

var invalidFiles = map[string]string{
	" \n":                         "empty",
	`{"gogc": 40`:                 "half-written",
	"{\n\"gogc\": 400,\n}":        "line 3: invalid character",
	`{"gogc": 400}0}`:             "text follows",
	`null`:                        "want a JSON object",
	`[400]`:                       "want a JSON object",
	`{"gogcc": 400}`:              `unknown key "gogcc"`,
	`{"gogc": 1, "GOGC": 2}`:      "given twice",
	`{"version": 2, "future": 1}`: "version is 2",
	`{"gogc": "off"}`:             `gogc: got "off", want a whole number`,
	`{"gogc": -1}`:                "never turns the collector off",
	`{"gogc": 0}`:                 "GOGC is 0",
	`{"gogc": 1e99}`:              "want a whole number",
	`{"memory_limit": 1600}`:      "too small",
	`{"memory_limit": "lots"}`:    "want a size",
	`{"budget": 0}`:               "want a size",
	`{"ramp": 30}`:                "length of a stage",
	`{"headroom": 0}`:             "headroom is 0",
	`{"observe_only": "yes"}`:     "true or false",
	`{"mode": "fixed"}`:           "needs gogc or memory_limit",
	`{"mode": "auto"}`:            `want "adaptive" or "fixed"`,
}

func TestInvalidFiles(t *testing.T) {
	for text, want := range invalidFiles {
		if _, err := overlay(Config{}, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzOverlay(f *testing.F) {
	for text := range invalidFiles {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := overlay(Config{}, text)
		if got.validate() != nil || err != nil && !reflect.DeepEqual(got, Config{}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	})
}

func TestBadFileKeepsTheLastGoodSettings(t *testing.T) {
	r := newRig(t)
	path := r.write("gc.json", `{"gogc": 400, "memory_limit": "2GiB"}`)
	g := r.start(Config{File: path})
	check := func(fault string) {
		t.Helper()
		for range 4 {
			step(g)
		}
		r.wantInForce(400, 2*gib)
		r.wantLogged(fault, 1)
		if got := g.Status().Faults; len(got) != 1 || !strings.Contains(got[0], fault) || !strings.HasPrefix(got[0], path) {
			t.Errorf("got faults %q, want the path and %q", got, fault)
		}
	}
	r.write("gc.json", `{"gogc": 8`)
	check("half-written")
	r.write("gc.json", `{"gogc": 800, "memory_limit": "2 litres"}`)
	check("want a size")
	r.write("gc.json", "{\"gogc\": [\n]}")
	if step(g); strings.Contains(g.loop.watcher.pending, "\n") {
		t.Errorf("the fault %q would break the log's line", g.loop.watcher.pending)
	}
	r.write("gc.json", `{"gogc": 800}`+strings.Repeat(" ", maxFileSize))
	check("larger than 64 KiB")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	_, missing := os.Stat(path)
	check(errors.Unwrap(missing).Error())

	r.update(g, func(c *Config) { c.Headroom = 2 })
	r.wantInForce(400, 2*gib)

	// A write that is caught in the middle, and then finished, is no fault.
	r.write("gc.json", "")
	step(g)
	r.write("gc.json", `{"gogc": 800}`)
	step(g)
	r.wantInForce(800, int64(found.Limit))
	if r.wantLogged("empty", 0); len(g.Status().Faults) != 0 {
		t.Errorf("faults remain: %q", g.Status().Faults)
	}
}

func TestFileThatComesLate(t *testing.T) {
	r := newRig(t)
	t.Chdir(r.root)
	g := r.start(Config{GOGC: 200, File: "gc.json", Interval: 5 * time.Millisecond})
	r.wantInForce(200, int64(found.Limit))
	r.wantLogged("gc.json: ", 1)

	t.Chdir(t.TempDir())
	r.write("gc.json", `{"gogc": 800, "ramp": "20ms"}`)
	r.eventually("end of the ramp", func() bool { return g.Status().GOGC == 800 })
	if got := g.Status().Adjustments; got != 3 {
		t.Errorf("got %d adjustments, want 3: to 200, 400 and 800", got)
	}
}

func TestKubernetesSymlinkSwap(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symlinks need a privilege")
	}
	r := newRig(t)
	t.Chdir(r.root)
	// The same size and time: only the contents tell the two apart.
	for name, text := range map[string]string{"..1/gc.json": `{"gogc": 200}`, "..2/gc.json": `{"gogc": 400}`} {
		if err := os.Chtimes(r.write(name, text), time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink("..1", "..data"), os.Symlink("..data/gc.json", "gc.json")); err != nil {
		t.Fatal(err)
	}
	g := r.start(Config{File: filepath.Join(r.root, "gc.json")})
	r.wantInForce(200, int64(found.Limit))
	if err := errors.Join(os.Symlink("..2", "..new"), os.Rename("..new", "..data"), os.RemoveAll("..1")); err != nil {
		t.Fatal(err)
	}
	step(g)
	r.wantInForce(400, int64(found.Limit))
}
