package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// tarOf packs names and contents, given in turn. A content of "->" makes a link.
func tarOf(t testing.TB, files ...string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for file := range slices.Chunk(files, 2) {
		header, content := &tar.Header{Name: file[0], Size: int64(len(file[1]))}, file[1]
		if content == "->" {
			header, content = &tar.Header{Name: file[0], Typeflag: tar.TypeSymlink, Linkname: "elsewhere"}, ""
		}
		err := w.WriteHeader(header)
		if _, errWrite := io.WriteString(w, content); err != nil || errWrite != nil {
			t.Fatal(err, errWrite)
		}
	}
	w.Close()
	return b.String()
}

func zipOf(t testing.TB, files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for file := range slices.Chunk(files, 2) {
		to, err := w.Create(file[0])
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(to, file[1])
	}
	w.Close()
	return b.String()
}

func TestArchivesStandForTheirFiles(t *testing.T) {
	files := []string{"./logs/", "", "./logs/a", cycles(21, 44), "./logs/._a", "\x00\x05\x16\x07", "./logs/a.1.gz", zipped(cycles(1, 20))}
	saved := bundled(t, items(text("log", cycles(1, 5))))
	tests := []struct{ name, content, want, note string }{
		{"tar", tarOf(t, files...), "x/logs/a: 44 cycles", "from 2 files"},
		{"tar.gz", zipped(tarOf(t, files...)), "x/logs/a: 44 cycles", "from 2 files"},
		{"zip", zipOf(t, files...), "x/logs/a: 44 cycles", "from 2 files"},
		{"nested", zipOf(t, "in.tgz", zipped(tarOf(t, files...))), "x/in.tgz/logs/a: 44 cycles", "from 2 files"},
		{"saved", bundled(t, items(text("in", tarOf(t, files...)))), "in/logs/a: 44 cycles", "from 2 files"},
		{"bundles", tarOf(t, "a", saved, "b", saved), "x/a: log: 5 cycles; x/b: log: 5 cycles", ""},
		{"other text", zipOf(t, "manifest.json", "{}", "a", cycles(1, 5)), "x/a: 5 cycles", "Left out x/manifest.json: no GC cycles"},
		{"a link", tarOf(t, "a", cycles(1, 5), "b", "->"), "x/a: 5 cycles", "Left out x/b: a link"},
		{"joined with cat", cycles(21, 44) + zipped(cycles(11, 20)) + zipped(cycles(1, 10)), "x: 44 cycles", ""},
		{"gzip amid a log", cycles(1, 9) + zipped(cycles(10, 20)) + cycles(21, 30), "x: 30 cycles", ""},
		{"a piece of gzip in a log", cycles(1, 9) + "\x1f\x8b\x08 body\n\n\n\xff\n" + cycles(10, 20), "x: 20 cycles", "is damaged"},
		{"a damaged file", tarOf(t, "a", cycles(1, 5), "b", "\x28\xb5\x2f\xfd"), "x/a: 5 cycles", "Left out x/b: corrupt zstd"},
		{"a program", tarOf(t, "a", cycles(1, 5), "b", "\x7fELF"), "x/a: 5 cycles", "Left out x/b: a binary program"},
		{"an inner one cut short", zipOf(t, "in", tarOf(t, "a", cycles(1, 5), "b", cycles(6, 99))[:4000]), "x/in/a: 5 cycles", "Left out x/in: the rest of it"},
		{"backslashes", zipOf(t, `logs\a`, cycles(1, 5)), "x/logs/a: 5 cycles", ""},
	}
	for _, test := range tests {
		got := mustRead(t, items(evidence.Stream("x", iotest.OneByteReader(strings.NewReader(test.content)))))
		if notes := strings.Join(got[0].Notes, " "); outline(got) != test.want || !strings.Contains(notes, test.note) {
			t.Errorf("%s: got %s with notes %q, want %s with %q", test.name, outline(got), notes, test.want, test.note)
		}
	}
	if got := outline(mustRead(t, items(evidence.File("testdata/rotated-logs.tar.gz")))); !strings.HasSuffix(got, "tar.gz/app.log: 44 cycles") {
		t.Errorf("rotated-logs.tar.gz: got %s, want 44 cycles", got)
	}
}

func TestNoArchiveIsReadInPart(t *testing.T) {
	log := cycles(1, 20)
	whole, packed := tarOf(t, "a", log, "b", log), zipOf(t, "a", log)
	nested := whole
	for range maxNesting {
		nested = tarOf(t, "in", nested)
	}
	wrongSum := []byte(zipped(whole))
	wrongSum[len(wrongSum)-6]++
	encrypted := []byte(packed)
	encrypted[strings.Index(packed, "PK\x01\x02")+8] |= 1
	for _, test := range []struct{ content, want string }{
		{whole[:2000], "x: damaged archive"},
		{whole[:len(tarOf(t, "a", log))-2*tarBlock], "damaged archive"},
		{whole + whole, "more data follows"},
		{string(wrongSum), "corrupt gzip"},
		{packed[:len(packed)/2], "damaged archive"},
		{string(encrypted), "encrypted"},
		{zipOf(t), "without files"},
		{nested, "nested more than"},
		{tarOf(t, slices.Repeat([]string{"d/", ""}, bundle.MaxItems+1)...), "more than 20,000 files"},
		{"\x04\x22\x4d\x18" + log, "lz4 -dc"},
		{"BZh11AY&SY" + log, "bzip2 -dc"},
		{"7z\xbc\xaf\x27\x1c" + log, "7z x"},
		{"!<arch>\n" + log, "ar x"},
		{"070701" + strings.Repeat("0", 104) + log, "cpio -id"},
	} {
		if _, err := Read(t.Context(), items(text("x", test.content))); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.20q: got %v, want %q", test.content, err, test.want)
		}
	}
	mustRead(t, items(text("a time like cpio's magic", "070701 "+log)))
}

func TestArchivesAreLimited(t *testing.T) {
	small := limits{total: 4 * units.MiB, suspect: units.MiB, ratio: 200}
	bomb, long := strings.Repeat("\n", 2<<20), cycles(1, 20_000)
	for _, test := range []struct {
		name, content string
		refused       bool
	}{
		{"a long log in a tar.gz", zipped(tarOf(t, "a", long)), false},
		{"a long log in a zip", zipOf(t, "a", long), false},
		{"a packed log in a tar", tarOf(t, "a", zipped(long)), false},
		{"a plain tar has no limit", tarOf(t, "a", long, "b", long), false},
		{"two long logs", zipOf(t, "a", long, "b", long), true},
		{"a bomb in a tar.gz", zipped(tarOf(t, "a", bomb)), true},
		{"a bomb in a zip", zipOf(t, "a", bomb), true},
		{"a packed bomb in a tar", tarOf(t, "a", zipped(bomb)), true},
	} {
		if _, err := load(t.Context(), items(text("x", test.content)), nil, small); errors.Is(err, errTooLarge) != test.refused || !test.refused && err != nil {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}
