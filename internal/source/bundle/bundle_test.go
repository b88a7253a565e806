package bundle

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
)

func open(data []byte) (evidence.Set, error) {
	set, _, err := Open(bytes.NewReader(data), int64(len(data)))
	return set, err
}

func content(item evidence.Item) (string, error) {
	r, err := item.Open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, 1<<20))
	return string(data), err
}

// archive zips names and contents, given in turn.
func archive(t *testing.T, pairs ...string) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for pair := range slices.Chunk(pairs, 2) {
		if err := store(w, pair[0], evidence.Bytes("", []byte(pair[1]))); err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	return b.Bytes()
}

func TestRoundTrip(t *testing.T) {
	names := []string{"app.log", "app.log", "../../etc/passwd", `C:\logs\..`, "http://host/debug/pprof/profile?seconds=5", "", "日本\n\x1b", strings.Repeat("x", 70_000)}
	set := evidence.Set{Name: "shop", Notes: []string{"A note."}}
	for i, name := range names {
		item := evidence.Stream(name, strings.NewReader("content of "+name))
		item.Taken = time.Unix(1767225600, int64(i))
		set.Items = append(set.Items, item)
	}
	var b bytes.Buffer
	if err := Write(&b, set); err != nil {
		t.Fatal(err)
	}
	got, err := open(b.Bytes())
	if err != nil || got.Name != set.Name || !slices.Equal(got.Notes, set.Notes) || len(got.Items) != len(names) {
		t.Fatalf("got %q, %q, %d items, %v", got.Name, got.Notes, len(got.Items), err)
	}
	for i, item := range got.Items {
		if text, err := content(item); item.Name != names[i] || !item.Taken.Equal(set.Items[i].Taken) || text != "content of "+names[i] || err != nil {
			t.Errorf("item %d: got %.40q at %v with %.40q, %v", i, item.Name, item.Taken, text, err)
		}
		if file := fileName(i, item.Name); len(file) > 80 || strings.Count(file, "/") != 1 || strings.ContainsAny(file, "\\:?\n") || strings.HasSuffix(file, ".") {
			t.Errorf("unsafe name %q in the zip", file)
		}
	}
}

func TestWriteReportsAFailedRead(t *testing.T) {
	fault := errors.New("disk fault")
	if err := Write(io.Discard, evidence.Set{Items: []evidence.Item{evidence.Stream("a", iotest.ErrReader(fault))}}); !errors.Is(err, fault) {
		t.Errorf("got %v", err)
	}
}

func TestOpen(t *testing.T) {
	const start = `{"format":"gctriage-bundle","version":`
	for _, test := range []struct {
		files []string
		want  string // in the error; empty for none
	}{
		{[]string{manifestFile, start + `1,"later":true,"items":[{"name":"a","file":"../../a","later":1}]}`, "../../a", "x", "unlisted", "y"}, ""},
		{[]string{manifestFile, start + `2,"items":{"another":"form"}}`}, "a version 2 bundle, from a newer gctriage"},
		{[]string{manifestFile, start + `0}`}, "no version"},
		{[]string{manifestFile, start + `1,"items":[`}, "damaged bundle"},
		{[]string{manifestFile, start + `1,"items":[{"file":"/etc/passwd"}]}`}, `lacks "/etc/passwd"`},
		{[]string{manifestFile, start + `1,"items":[{"file":"a"},{"file":"a"}]}`, "a", "x"}, "lists it twice"},
		{[]string{manifestFile, start + `1,"items":[` + strings.Repeat("{},", MaxItems) + `{}]}`}, "more than 20,000 files"},
		{[]string{manifestFile, `{"name":"a browser extension","version":"1.0"}`}, "not a gctriage bundle"},
		{[]string{"app.log", "x"}, "not a gctriage bundle"},
	} {
		_, err := open(archive(t, test.files...))
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.70q: got %v, want %q", test.files, err, test.want)
		}
	}
}

func TestAnEntryCannotOutgrowItsStatedSize(t *testing.T) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	err := store(w, manifestFile, evidence.Bytes("", []byte(`{"format":"gctriage-bundle","version":1,"items":[{"file":"a"}]}`)))
	raw, rawErr := w.CreateRaw(&zip.FileHeader{Name: "a", CompressedSize64: 1000, UncompressedSize64: 10})
	if err := errors.Join(err, rawErr); err != nil {
		t.Fatal(err)
	}
	_, _ = raw.Write(make([]byte, 1000))
	w.Close()
	set, err := open(b.Bytes())
	if err == nil {
		_, err = content(set.Items[0])
	}
	if !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	var b bytes.Buffer
	if err := Write(&b, evidence.Set{Items: []evidence.Item{evidence.Bytes("a", []byte("gc"))}}); err != nil {
		f.Fatal(err)
	}
	f.Add(b.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		set, size, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		read := 0
		for _, item := range set.Items {
			text, _ := content(item)
			read += len(text)
		}
		if int64(read) > int64(size) {
			t.Errorf("read %d bytes of a bundle that states %d", read, size)
		}
	})
}
