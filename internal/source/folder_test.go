package source

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

// folderOf writes names and contents, given in turn, to the folder x of a new working directory.
func folderOf(t *testing.T, files ...string) evidence.Item {
	t.Chdir(t.TempDir())
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join("x", file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return evidence.File("x")
}

func TestOnlyEvidenceIsReadAndSaved(t *testing.T) {
	const secret = "password=open-sesame"
	files := []string{
		"a/broken.gz", zipped(cycles(1, 900))[:500],
		"a/gc.log", cycles(1, 20),
		"a/inner.tgz", zipped(tarOf(t, "env", secret, "gc.log.1", cycles(21, 30))),
		"a/mutex", "--- mutex:\ncycles/second=1\n",
		"config", secret,
	}
	wantLeftOut := []string{"x/a/broken.gz", "x/a/mutex", "x/a/inner.tgz/env", "x/config"}
	for name, item := range map[string]evidence.Item{
		"folder": folderOf(t, files...),
		"zip":    text("x", zipOf(t, files...)),
		"pipe":   evidence.Stream("x", strings.NewReader(zipped(tarOf(t, files...)))),
	} {
		var saved string
		var kept []string
		got, err := Load(t.Context(), items(item), func(set evidence.Set) error {
			for _, item := range set.Items {
				from, _ := item.Open()
				content, _ := io.ReadAll(from)
				from.Close()
				kept = append(kept, item.Name, string(content))
			}
			saved = bundled(t, set)
			return nil
		})
		if err != nil {
			t.Fatal(name, err)
		}
		var leftOut []string
		for _, file := range got.LeftOut {
			leftOut = append(leftOut, file.Name)
		}
		if outline(got.Recordings) != "x/a/gc.log: 30 cycles" || !slices.Equal(leftOut, wantLeftOut) {
			t.Errorf("%s: got %s without %q", name, outline(got.Recordings), got.LeftOut)
		}
		if !slices.Equal(kept, []string{"x/a/gc.log", cycles(1, 20), "x/a/inner.tgz/gc.log.1", cycles(21, 30)}) {
			t.Errorf("%s: saved %.40q", name, kept)
		}
		if again, err := Load(t.Context(), items(text("saved", saved)), nil); err != nil || !reflect.DeepEqual(again, got) {
			t.Errorf("%s: its bundle gives %+v and %v, want %+v", name, again, err, got)
		}
	}
}

func TestFolderFollowsNoLink(t *testing.T) {
	folderOf(t, "gc.log", cycles(1, 5), "empty", "", ".git/objects/a", cycles(1, 9), ".DS_Store", "x")
	if err := errors.Join(os.Symlink("..", "x/loop"), os.Symlink("x", "link")); err != nil {
		t.Skip(err)
	}
	got, err := Load(t.Context(), items(evidence.File("link")), nil)
	want := []recording.LeftOut{
		{Name: "link/.git", Reason: "a repository's own files"},
		{Name: "link/empty", Reason: "empty"},
		{Name: "link/loop", Reason: "a link, which is not followed"},
	}
	if err != nil || outline(got.Recordings) != "link/gc.log: 5 cycles" || !slices.Equal(got.LeftOut, want) {
		t.Errorf("got %s without %q, and %v", outline(got.Recordings), got.LeftOut, err)
	}
}

func TestLeftOutNotesAreFew(t *testing.T) {
	files := []string{"gc.log", cycles(1, 5), "z.gz", "\x1f\x8b", "p1", "\x7fELF", "p2", "\x7fELF", "p3", "\x7fELF"}
	for lines := 1; lines <= 9; lines++ {
		files = append(files, fmt.Sprint("note", lines), strings.Repeat("text\n", lines))
	}
	notes := mustRead(t, items(text("x", tarOf(t, files...))))[0].Notes
	if len(notes) != 6 || !strings.HasPrefix(notes[0], "Left out x/z.gz: corrupt gzip") ||
		!strings.HasPrefix(notes[1], "Left out x/p1, x/p2 and 1 more: a binary") || !strings.HasPrefix(notes[5], "Left out 6 more files") {
		t.Errorf("got %q", notes)
	}
}

func TestFolderWithoutEvidence(t *testing.T) {
	_, err := Read(t.Context(), items(folderOf(t, "a", "text", "b", "\x7fELF")))
	if !errors.Is(err, ErrNothing) || !strings.Contains(err.Error(), "no evidence in any of 2 files") {
		t.Errorf("got %v", err)
	}
	// A file that the user names is still refused.
	if _, err := Read(t.Context(), items(text("log", cycles(1, 5)), evidence.File("x/b"))); err == nil {
		t.Error("a program was let through")
	}
}
