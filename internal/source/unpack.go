package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gctriage/gctriage/internal/base/units"
)

// headSize is how much of an item decides its format.
const headSize = 64 << 10

// limits bound what compressed input may unpack to.
type limits struct {
	// total is for all of a report's input.
	total units.Bytes
	// Past suspect, input may be at most ratio times its packed size. Logs
	// shrink about tenfold, and a bomb a thousandfold.
	suspect units.Bytes
	ratio   int64
}

var standardLimits = limits{total: 32 * units.GiB, suspect: 1536 * units.MiB, ratio: 200}

// errTooLarge marks input that is past its limits.
var errTooLarge = errors.New("unpacks to more than")

// A budget counts unpacked bytes against the limits.
type budget struct {
	limits
	packed, unpacked units.Bytes
}

func (b *budget) spend(unpacked units.Bytes) error {
	b.unpacked += unpacked
	switch {
	case b.unpacked > b.total:
		return fmt.Errorf("%w the limit of %s; cut the input down to the period in question", errTooLarge, b.total)
	case b.unpacked > b.suspect && int64(b.unpacked)/b.ratio > int64(b.packed):
		return fmt.Errorf("%w %s and %d times its size, which is the limit; if it is a real log, unpack it first", errTooLarge, b.suspect, b.ratio)
	}
	return nil
}

// A watched reader runs a check after each read, and remembers its first failure.
type watched struct {
	from  io.Reader
	check func(n int, err error) error
	err   error
}

func (w *watched) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.from.Read(p)
	if err = w.check(n, err); err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// content is an open item, unpacked and in UTF-8.
type content struct {
	*bufio.Reader
	// head is the start of the content. It is valid until the first read.
	head   []byte
	packed bool
	layers []*watched // outermost first
	// spend counts bytes that were unpacked from it against the limits.
	spend func(unpacked int) error
}

// failure returns the first fault in getting the bytes. It is the cause of
// whatever a format's reader makes of that.
func (c *content) failure() error {
	for _, layer := range c.layers {
		if layer.err != nil {
			return layer.err
		}
	}
	return nil
}

func (c *content) push(from io.Reader, check func(n int, err error) error) {
	layer := &watched{from: from, check: check}
	c.layers = append(c.layers, layer)
	c.Reader = bufio.NewReaderSize(layer, headSize)
	c.head, _ = c.Peek(headSize) // the layer remembers any error
}

// open unpacks an item's bytes, which count as packed ones unless they are counted already.
func (b *budget) open(ctx context.Context, raw io.Reader, counted bool) (*content, error) {
	var uncounted units.Bytes
	c := &content{spend: func(unpacked int) error {
		if !counted {
			b.packed, uncounted = b.packed+uncounted, 0
		}
		return cmp.Or(b.spend(units.Bytes(unpacked)), ctx.Err())
	}}
	c.push(raw, func(n int, err error) error {
		uncounted += units.Bytes(n)
		if err == nil {
			return ctx.Err()
		}
		return fileError(err)
	})
	// A profile is gzip already, and a server or a person may pack it again.
	const maxLayers = 3
	for format := compressionOf(c.head); format != nil; format = compressionOf(c.head) {
		if len(c.layers) > maxLayers {
			return nil, errors.New("packed too many times; unpack it first")
		}
		c.packed = true
		// None of the decoders holds anything but memory, so they need no Close.
		unpacker, err := format.OpenReader(c.Reader)
		if err != nil {
			return nil, cmp.Or(c.failure(), format.failed(err))
		}
		c.push(unpacker, func(n int, err error) error {
			if err == nil || errors.Is(err, io.EOF) {
				return cmp.Or(c.spend(n), err)
			}
			return format.failed(err)
		})
	}
	c.push(transform.NewReader(c.Reader, unicode.BOMOverride(transform.Nop)), func(_ int, err error) error { return err })
	return c, c.failure()
}

// fileError drops the path, which the caller gives, and adds the next step.
func fileError(err error) error {
	var path *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("no such file; check the path, or put -- before a command to run")
	case errors.Is(err, fs.ErrPermission):
		return errors.New("permission denied; read it as another user, and pipe it to standard input")
	case errors.As(err, &path):
		return path.Err
	}
	return err
}
