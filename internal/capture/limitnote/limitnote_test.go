package limitnote

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
)

func TestReadARealGroup(t *testing.T) {
	archive, err := txtar.ParseFile("../../sys/cgroup/testdata/v2-group-kill.txtar")
	if err != nil {
		t.Fatal(err)
	}
	tree, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	group, err := cgroup.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	const tmpfs, slab = 32 * units.MiB, 2704
	want := Reading{limit: 96 * units.MiB, hard: 128 * units.MiB, taken: tmpfs + slab}
	if got, err := Read(group); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestNotes(t *testing.T) {
	const mib = units.MiB
	for name, test := range map[string]struct {
		Reading
		want string
	}{
		"no limit":          {Reading{taken: 500 * mib}, ""},
		"a fifth is taken":  {Reading{100 * mib, 100 * mib, 20 * mib}, "other processes took 20 MiB"},
		"less is taken":     {Reading{100 * mib, 100 * mib, 19 * mib}, ""},
		"its own memory":    {Reading{100 * mib, 100 * mib, 90 * mib}.Without(80 * mib), ""},
		"memory.high":       {Reading{limit: 100 * mib, hard: 200 * mib}, "only at the memory.max of 200 MiB"},
		"memory.high alone": {Reading{limit: 100 * mib}, "never kills"},
	} {
		notes := test.Notes()
		if test.want == "" && len(notes) > 0 ||
			test.want != "" && (len(notes) != 1 || !strings.Contains(notes[0], test.want)) {
			t.Errorf("%s: got %q, want %q", name, notes, test.want)
		}
	}
}
