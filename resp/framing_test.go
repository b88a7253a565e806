package resp_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gctriage/gctriage/resp"
)

// framingErrors decodes input in every way, both keeping and skipping what it
// holds, and returns the errors, each of which must be a FramingError.
func framingErrors(t *testing.T, input string, options ...resp.Option) []error {
	t.Helper()
	errs := append(errorsOf[any](t, input, options), errorsOf[int](t, input, options)...)
	for _, err := range errs {
		if _, ok := errors.AsType[*resp.FramingError](err); !ok || resp.InStep(err) {
			t.Fatalf("%.100q: error %v, want a FramingError", input, err)
		}
	}
	return errs
}

func errorsOf[T comparable](t *testing.T, input string, options []resp.Option) []error {
	t.Helper()
	var got, zero T
	d := newDecoder[T](t, options...)
	n, err := d.Decode([]byte(input), &got)
	if n != 0 || got != zero {
		t.Errorf("%.100q: Decode gave %d and %v, want nothing", input, n, got)
	}
	errs := []error{err}
	for _, r := range readers(input) {
		errs = append(errs, d.Read(r, &got))
	}
	return errs
}

func TestMalformedInput(t *testing.T) {
	for _, input := range []string{
		"\r\n", "\n", "+OK\n", "HTTP/1.1 400 Bad Request\r\n",
		wire(":"), wire(":1x"), wire("(-"), wire(",one"), wire("#x"), wire("_0"), wire(";1 a"),
		wire("$"), wire("$x"), wire("$-2"), wire("$+1 a"), wire("$1 ab"), wire("$2 a x"), "$1\r\na\n\r", "$1\rxa\r\n",
		wire("=3 txt"), wire("=4 text"), wire("!-1"), wire("$? +a"), wire("$? ;-1"),
		wire("*-2"), wire("%-1"), wire("|?"), wire("."), wire("*2 :1 ."), wire("%? +a ."), wire("*? |0 ."),
		wire("*2 +x ?"),
	} {
		for _, err := range framingErrors(t, input+wire("+pad +pad")) {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%q: error %v, want it called malformed", input, err)
			}
		}
	}
}

func TestEveryTruncation(t *testing.T) {
	reply := wire(">1 +p |1 +a +b %3 $2 id :12 +list *? $? ;2 ab ;0 _ . +t =5 txt:x")
	for n := 1; n < len(reply); n++ {
		for _, err := range framingErrors(t, reply[:n]) {
			if !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%q: error %v, want io.ErrUnexpectedEOF", reply[:n], err)
			}
		}
	}

	d := newDecoder[string](t)
	if _, err := d.Decode(nil, new(string)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("Decode(nil): error %v, want io.ErrUnexpectedEOF", err)
	}
	if err := d.Read(bufio.NewReader(strings.NewReader("")), new(string)); err != io.EOF || resp.InStep(err) { //nolint:errorlint // It must be bare.
		t.Errorf("Read at the end: error %v, want io.EOF", err)
	}
}

func TestReadErrorsKeepTheirCause(t *testing.T) {
	for _, before := range []string{"", "$5\r\nab"} {
		r := bufio.NewReader(io.MultiReader(strings.NewReader(before), iotest.ErrReader(os.ErrDeadlineExceeded)))
		if err := newDecoder[string](t).Read(r, new(string)); !errors.Is(err, os.ErrDeadlineExceeded) || resp.InStep(err) {
			t.Errorf("after %q: error %v, want the timeout, out of step", before, err)
		}
	}
}

type forbiddenReader struct{ t *testing.T }

func (r forbiddenReader) Read([]byte) (int, error) {
	r.t.Error("read beyond the reply, which would block on a connection")
	return 0, io.EOF
}

func TestReadWaitsForNothingMore(t *testing.T) {
	for _, reply := range []string{wire("_"), wire("*0"), bulk(""), hash("id", "1"), wire("*? .")} {
		r := bufio.NewReader(io.MultiReader(iotest.OneByteReader(strings.NewReader(reply)), forbiddenReader{t}))
		if err := newDecoder[any](t).Read(r, new(any)); err != nil {
			t.Errorf("%q: %v", reply, err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("*1\r\n", depth) + ":1\r\n" }
	tests := []struct {
		within, beyond, name string
		option               resp.Option
	}{
		{bulk("abc"), bulk("abcd"), "MaxLength", resp.MaxLength(3)},
		{wire("$? ;2 ab ;1 c ;0"), wire("$? ;2 ab ;2 cd ;0"), "MaxLength", resp.MaxLength(3)},
		{wire("*2 _ _"), wire("*3"), "MaxElements", resp.MaxElements(2)},
		{wire("%1 +a _"), wire("%2"), "MaxElements", resp.MaxElements(2)},
		{wire("*? _ _ ."), wire("*? _ _ _ ."), "MaxElements", resp.MaxElements(2)},
		{nested(2), nested(3), "MaxDepth", resp.MaxDepth(2)},
		{nested(64), nested(65), "MaxDepth", nil},
		{wire("|1 _ _ _"), strings.Repeat("|1\r\n", 100_000), "MaxDepth", nil},
		{bulk(""), wire("$536870913"), "MaxLength", nil},
		{bulk(""), wire("$18446744073709551617"), "MaxLength", nil},
		{bulk(""), wire("%4611686018427387904"), "MaxElements", nil},
		{wire("+" + strings.Repeat("a", 65536)), wire("+" + strings.Repeat("a", 65537)), "65536 bytes", nil},
	}
	for _, test := range tests {
		if _, err := newDecoder[any](t, test.option).Decode([]byte(test.within), new(any)); err != nil {
			t.Errorf("%.100q: %v", test.within, err)
		}
		for _, err := range framingErrors(t, test.beyond, test.option) {
			if !strings.Contains(err.Error(), test.name) {
				t.Errorf("%.100q: error %v, want one that names %s", test.beyond, err, test.name)
			}
		}
	}
}

func bytesAllocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAnnouncedLengthsCostLittle(t *testing.T) {
	d := newDecoder[any](t)
	for _, input := range []string{wire("$500000000 a"), wire("*60000000 :1"), wire("%30000000 +a :1"), strings.Repeat("*60000000\r\n", 60)} {
		r := bufio.NewReader(strings.NewReader(input))
		var err error
		if got := bytesAllocated(func() { err = d.Read(r, new(any)) }); got > 2<<20 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%.30q: allocated %d bytes, with error %v", input, got, err)
		}
	}
}

func TestLargeStringsCostInProportion(t *testing.T) {
	const size = 8 << 20
	d := newDecoder[comment](t)
	for field, most := range map[string]uint64{"text": 5 * size, "unknown": size / 8} {
		r := bufio.NewReader(strings.NewReader(hash(field, strings.Repeat("x", size), "id", "1")))
		var err error
		if got := bytesAllocated(func() { err = d.Read(r, new(comment)) }); got > most || err != nil {
			t.Errorf("field %s: allocated %d bytes, want at most %d; error %v", field, got, most, err)
		}
	}
}

func TestInStepGoesByTheOutermostError(t *testing.T) {
	framing := &resp.FramingError{Err: io.ErrUnexpectedEOF}
	for err, want := range map[error]bool{
		fmt.Errorf("get: %w", resp.ErrNull):   true,
		fmt.Errorf("get: %w", framing):        false,
		&resp.FieldError{Err: framing}:        true,
		&resp.FramingError{Err: resp.ErrNull}: false,
		io.ErrClosedPipe:                      false,
	} {
		if got := resp.InStep(err); got != want {
			t.Errorf("InStep(%v) = %v, want %v", err, got, want)
		}
	}
}
