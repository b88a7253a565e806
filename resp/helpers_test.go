package resp_test

import (
	"bufio"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gctriage/gctriage/resp"
)

// wire turns a reply written with spaces into one with CRLFs.
func wire(s string) string { return strings.ReplaceAll(s, " ", "\r\n") + "\r\n" }

func bulk(s string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s) }

// hash returns the RESP2 reply of HGETALL.
func hash(keysAndValues ...string) string {
	reply := fmt.Sprintf("*%d\r\n", len(keysAndValues))
	for _, s := range keysAndValues {
		reply += bulk(s)
	}
	return reply
}

func newDecoder[T any](t testing.TB, options ...resp.Option) *resp.Decoder[T] {
	t.Helper()
	d, err := resp.NewDecoder[T](options...)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// readers deliver the same bytes in windows of different sizes.
func readers(input string) map[string]*bufio.Reader {
	return map[string]*bufio.Reader{
		"at once":          bufio.NewReader(strings.NewReader(input)),
		"a small buffer":   bufio.NewReaderSize(strings.NewReader(input), 16),
		"a byte at a time": bufio.NewReader(iotest.OneByteReader(strings.NewReader(input))),
		"EOF with data":    bufio.NewReaderSize(iotest.DataErrReader(strings.NewReader(input)), 37),
	}
}

// check decodes one reply in every way, and checks the value, the error's text,
// and that exactly the reply was consumed.
func check[T any](t *testing.T, reply string, want T, wantErr string, options ...resp.Option) {
	t.Helper()
	const next = "+next\r\n"
	d := newDecoder[T](t, options...)
	verify := func(how string, got T, err error, rest string) {
		t.Helper()
		if (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) || !resp.InStep(err) {
			t.Errorf("%.200q (%s): error %v, want %q", reply, how, err, wantErr)
		}
		if !reflect.DeepEqual(got, want) || rest != next {
			t.Errorf("%.200q (%s) = %#.200v leaving %.200q, want %#.200v", reply, how, got, rest, want)
		}
	}

	var got T
	raw := []byte(reply + next)
	n, err := d.Decode(raw, &got)
	rest := string(raw[n:])
	clear(raw)
	verify("Decode", got, err, rest)

	for how, r := range readers(reply + next) {
		var got T
		err := d.Read(r, &got)
		rest, _ := io.ReadAll(r)
		verify(how, got, err, string(rest))
	}
}
