package resp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/resp"
)

type everything struct {
	A int8             `redis:"a"`
	S string           `redis:"s"`
	B *string          `redis:"b"`
	C []everything     `redis:"c"`
	D map[uint][2]bool `redis:"d"`
	E time.Time        `redis:"e"`
	F [2]byte          `redis:"f"`
	G []byte           `redis:"g"`
	H map[any]any      `redis:"h"`
	*Extra
}

// FuzzDecode checks that where a reply ends depends neither on the destination
// nor on how the bytes arrive, and that Decode and Read agree on its value.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"+OK", "-ERR", "!1 x", "=5 txt:a", "(1", ",1.5", "$-1", "$? ;1 a ;0", ">1 _ #t", "|1 +a +b *? :1 .",
		"*6 $1 a $2 12 $1 s $1 x $1 b $10 0123456789", "%2 +c *1 %1 +note +x +d %1 :1 *2 #t #f",
		"%4 +e +2024-05-06T07:08:09Z +f $2 ab +g $0  +h %? :1 ~0 .",
	} {
		f.Add([]byte(wire(seed)))
	}
	anything, structs, texts := newDecoder[any](f), newDecoder[everything](f), newDecoder[[]string](f)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if a, b, c := agree(t, anything, raw), agree(t, structs, raw), agree(t, texts, raw); a != b || a != c {
			t.Fatalf("%q is %d, %d or %d bytes long, depending on the type", raw, a, b, c)
		}
	})
}

// agree returns the length of the reply in raw.
func agree[T any](t *testing.T, d *resp.Decoder[T], raw []byte) int {
	var want T
	input := bytes.Clone(raw)
	n, wantErr := d.Decode(input, &want)
	if (n > 0) != resp.InStep(wantErr) || !bytes.Equal(input, raw) {
		t.Fatalf("%q: Decode gave %d, %v and left %q", raw, n, wantErr, input)
	}
	// NaN is not DeepEqual to itself.
	hasNaN := bytes.Contains(bytes.ToLower(raw), []byte("nan"))
	for how, r := range readers(string(raw)) {
		var got T
		err := d.Read(r, &got)
		if rest, _ := io.ReadAll(r); resp.InStep(err) != (n > 0) ||
			n > 0 && (len(rest) != len(raw)-n || fmt.Sprint(err) != fmt.Sprint(wantErr)) ||
			!hasNaN && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q (%s) = %#v, %v, leaving %d; Decode gave %#v, %v, using %d", raw, how, got, err, len(rest), want, wantErr, n)
		}
	}
	if n > 0 {
		if _, err := d.Decode(raw[:n-1], &want); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("%q less a byte: error %v, want io.ErrUnexpectedEOF", raw[:n], err)
		}
	}
	return n
}

func TestRandomRepliesRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	structs := newDecoder[everything](t)
	for range 1000 {
		var reply strings.Builder
		want := writeRandom(&reply, r, 4)
		check(t, reply.String(), want, "")
		if n := agree(t, structs, []byte(reply.String())); n != reply.Len() {
			t.Fatalf("%q: a struct consumed %d bytes", reply.String(), n)
		}
	}
}

// writeRandom writes a value in one of its encodings, and returns it.
func writeRandom(w *strings.Builder, r *rand.Rand, depth int) any {
	if depth > 0 && r.IntN(10) == 0 {
		w.WriteString("|1\r\n+about\r\n")
		writeRandom(w, r, depth-1)
	}
	text := strings.Repeat("a\r\n$", 40)[:r.IntN(130)]
	count, isStreamed := r.IntN(5), r.IntN(4) == 0
	header, trailer := fmt.Sprint(count), ""
	if isStreamed {
		header, trailer = "?", ".\r\n"
	}
	switch choice := r.IntN(5 + 2*depth); {
	case choice == 0:
		w.WriteString(wire([]string{"_", "$-1", "*-1"}[r.IntN(3)]))
		return nil
	case choice == 1:
		n := int64(r.Uint64()) >> r.IntN(64)
		fmt.Fprintf(w, ":%d\r\n", n)
		return n
	case choice == 2:
		f := r.NormFloat64()
		fmt.Fprintf(w, ",%v\r\n", f)
		return f
	case choice == 3:
		fmt.Fprintf(w, "=%d\r\ntxt:%s\r\n", len(text)+4, text)
		return text
	case choice == 4:
		w.WriteString(bulk(text))
		return text
	case choice%2 == 0:
		list := make([]any, count)
		w.WriteString(wire("*" + header))
		for i := range list {
			list[i] = writeRandom(w, r, depth-1)
		}
		w.WriteString(trailer)
		return list
	}
	pairs := make(map[string]any)
	w.WriteString(wire("%" + header))
	for range count {
		key := string(rune('a' + r.IntN(9)))
		w.WriteString(bulk(key))
		pairs[key] = writeRandom(w, r, depth-1)
	}
	w.WriteString(trailer)
	return pairs
}
