package resp

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
)

// A Decoder decodes replies into values of type T. It is safe for concurrent
// use: make one for each type, with [NewDecoder], and keep it.
type Decoder[T any] struct {
	plan   *plan
	config config
}

// A Reader is a buffered stream, such as a [bufio.Reader] or the BufferedReader
// that radix passes to an Unmarshaler. Its buffer may be of any size.
type Reader interface {
	Peek(n int) ([]byte, error)
	Discard(n int) (discarded int, err error)
	Buffered() int
}

// states is shared by all decoders, so that they fill the same blocks.
var states = sync.Pool{New: func() any { return new(state) }}

var errNilDestination = errors.New("resp: the destination is a nil pointer; nothing was read")

// NewDecoder returns a decoder for T. It fails if an option is out of range, or if
// no reply can be decoded into T. It also fails, and names the field, if a tagged
// field is unexported or has such a type, or if two fields at one depth have the
// same tag. An untagged field of such a type is ignored.
func NewDecoder[T any](options ...Option) (*Decoder[T], error) {
	c, err := newConfig(options)
	if err != nil {
		return nil, fmt.Errorf("resp: %w", err)
	}
	t := reflect.TypeFor[T]()
	name := t.Name()
	if name == "" || t.PkgPath() == "" {
		name = "T"
	}
	p, err := make(planner).plan(t, name)
	if err != nil {
		return nil, fmt.Errorf("resp: %w", err)
	}
	return &Decoder[T]{plan: p, config: c}, nil
}

// Decode decodes the reply at the start of raw into *dst, and returns its
// length, so that raw[n:] starts with the next. After a [FramingError] n is 0.
//
// All of *dst is cleared first, including fields with the tag "-". If T is a
// slice, other than a byte slice, its array is filled again, as by
// append((*dst)[:0], …). Nothing else is reused.
func (d *Decoder[T]) Decode(raw []byte, dst *T) (n int, err error) {
	if dst == nil {
		return 0, errNilDestination
	}
	s := states.Get().(*state)
	defer s.release()
	s.config, s.window = d.config, raw
	err = s.decodeReply(d.plan, reflect.ValueOf(dst).Elem())
	return s.at, err
}

// Read decodes one reply from r into *dst, which it treats as Decode does. It
// waits for no byte beyond that reply, and leaves the next in r. If the stream
// ends between replies, the error is [io.EOF].
func (d *Decoder[T]) Read(r Reader, dst *T) error {
	if dst == nil {
		return errNilDestination
	}
	s := states.Get().(*state)
	defer s.release()
	s.config, s.reader = d.config, r
	return s.decodeReply(d.plan, reflect.ValueOf(dst).Elem())
}

func (s *state) release() {
	s.reset()
	s.body = nil
	states.Put(s)
}

func (s *state) decodeReply(p *plan, v reflect.Value) error {
	reset(p, v)
	if s.reader != nil {
		if err := s.load(); errors.Is(err, io.EOF) {
			return io.EOF
		} else if err != nil {
			return &FramingError{err}
		}
	}

	var err error
	switch s.first(); {
	case s.kind == failure:
		err = &ServerError{string(s.body)}
	case s.kind == null && !p.nilable():
		err = ErrNull
	default:
		if problem := s.decode(p, v); problem != nil {
			err = problem
		}
	}
	if s.reader != nil {
		s.commit()
	}
	if s.err != nil {
		reset(p, v)
		return &FramingError{s.err}
	}
	return err
}

// reset clears a destination, but lets a slice keep its array.
func reset(p *plan, v reflect.Value) {
	if p.kind == reflect.Slice && p.aggregate != nil {
		v.SetLen(0)
	} else {
		v.SetZero()
	}
}
