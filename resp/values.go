package resp

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
)

// A state is what one call of Decode or Read works with.
//
// Its methods decode the current token into a value that is zero, and consume
// it whether or not it fits. They return the first mismatch; a framing error is in
// s.err, and ends every loop.
type state struct {
	scanner
	blocks blocks
}

// maxPresized bounds the bytes that a slice takes on an announced length alone.
const maxPresized = 16 << 10

var errOddCount = errors.New("an array of keys and values has an odd number of elements")

func (s *state) decode(p *plan, v reflect.Value) *FieldError {
	switch {
	case s.kind.isScalar() && p.scalar != nil:
		if err := p.scalar(s, v); err != nil {
			v.SetZero()
			return &FieldError{Err: fmt.Errorf("cannot decode %s into %s: %w", excerpt(s.body), p.typ, err)}
		}
		return nil
	case s.kind.isAggregate() && p.aggregate != nil:
		return p.aggregate(s, p, v)
	case s.kind == broken:
		return nil
	case s.kind == null:
		v.SetZero()
		return nil
	case s.kind == failure:
		v.SetZero()
		return &FieldError{Err: &ServerError{string(s.body)}}
	case p.kind == reflect.Pointer:
		return s.decodePointer(p, v)
	case p.kind == reflect.Interface:
		return s.decodeInterface(v)
	}
	v.SetZero()
	return s.mismatch(p.typ.String())
}

// mismatch consumes a token of the wrong shape.
func (s *state) mismatch(destination string) *FieldError {
	what := "an array"
	switch {
	case s.kind == failure:
		return &FieldError{Err: &ServerError{string(s.body)}}
	case s.kind == null:
		what = "a null"
	case s.kind == pairs:
		what = "a map"
	case s.kind.isScalar():
		what = excerpt(s.body)
	}
	s.skip()
	return &FieldError{Err: fmt.Errorf("cannot decode %s into %s", what, destination)}
}

func (s *state) decodePointer(p *plan, v reflect.Value) *FieldError {
	partial := s.kind.isAggregate() && p.elem.aggregate != nil
	target := reflect.New(p.elem.typ)
	problem := s.decode(p.elem, target.Elem())
	if problem == nil || partial {
		v.Set(target)
	} else {
		v.SetZero()
	}
	return problem
}

// decodeInterface chooses the Go type by the token's kind.
func (s *state) decodeInterface(v reflect.Value) *FieldError {
	p := naturalPlans[s.kind]
	value := reflect.New(p.typ).Elem()
	problem := s.decode(p, value)
	if problem == nil || p.aggregate != nil {
		v.Set(value)
	}
	return problem
}

var naturalPlans [end]*plan

func init() {
	known := make(planner)
	for k, example := range map[kind]any{
		text: "", integer: int64(0), double: 0.0, boolean: false,
		array: []any{}, push: []any{}, pairs: map[string]any{},
	} {
		// None of these types can be refused.
		naturalPlans[k], _ = known.plan(reflect.TypeOf(example), "")
	}
}

func (s *state) decodeMap(p *plan, v reflect.Value) (first *FieldError) {
	v.Set(reflect.MakeMapWithSize(p.typ, presize(s.count/2, p.key.typ.Size()+p.elem.typ.Size())))
	key, value := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
	for c := s.enter(); s.advance(&c, true); {
		key.SetZero()
		value.SetZero()
		problem := s.decodeKey(p.key, key)
		first = cmp.Or(first, problem)
		if !s.advance(&c, problem == nil) {
			return cmp.Or(first, &FieldError{Err: errOddCount})
		}
		if problem != nil {
			s.skip()
			continue
		}
		if problem := s.decode(p.elem, value); problem != nil && first == nil {
			first = problem.under("[" + excerpt(fmt.Append(nil, key)) + "]")
		}
		v.SetMapIndex(key, value)
	}
	return first
}

func (s *state) decodeKey(p *plan, key reflect.Value) *FieldError {
	if !s.kind.isScalar() {
		return s.mismatch("a map's key")
	}
	problem := s.decode(p, key)
	// A decoding method may have put a slice into an interface.
	if problem == nil && p.kind != reflect.String && !key.Comparable() {
		return s.mismatch("a map's key")
	}
	return problem
}

// decodeSlice fills the capacity that v has, if any, before it allocates.
func (s *state) decodeSlice(p *plan, v reflect.Value) (first *FieldError) {
	v.SetLen(0)
	v.Grow(presize(s.count, p.elem.typ.Size()))
	if v.IsNil() {
		v.Set(reflect.MakeSlice(p.typ, 0, 0))
	}
	for c := s.enter(); s.advance(&c, true); {
		i := v.Len()
		if i == v.Cap() {
			v.Grow(growth(i, c.left))
		}
		v.SetLen(i + 1)
		element := v.Index(i)
		element.SetZero()
		if problem := s.decode(p.elem, element); problem != nil && first == nil {
			first = problem.under(position(i))
		}
	}
	return first
}

func presize(count int, elementSize uintptr) int {
	return max(0, min(count, maxPresized/max(int(elementSize), 1)))
}

// growth doubles a full slice, but not beyond the current element and those left.
func growth(length, left int) int {
	if left == streamed {
		return max(length, 1)
	}
	return min(max(length, 1), left+1)
}

func (s *state) decodeArray(p *plan, v reflect.Value) (first *FieldError) {
	c := s.enter()
	for i := 0; s.advance(&c, i < v.Len()); i++ {
		if i >= v.Len() {
			s.skip()
		} else if problem := s.decode(p.elem, v.Index(i)); problem != nil && first == nil {
			first = problem.under(position(i))
		}
	}
	if first == nil && c.read != v.Len() {
		return &FieldError{Err: fmt.Errorf("cannot decode %d elements into %s", c.read, p.typ)}
	}
	return first
}

func position(i int) string { return "[" + strconv.Itoa(i) + "]" }
