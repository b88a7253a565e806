package resp

import (
	"cmp"
	"fmt"
	"reflect"
)

func (s *state) decodeStruct(p *plan, v reflect.Value) (first *FieldError) {
	expected := 0 // it stays 0 until a field is named
	isMap := s.kind == pairs
	for c := s.enter(); ; {
		expected += s.decodeRun(p.fields[expected:], v, &c)
		if !s.advance(&c, true) {
			if expected == 0 && c.read > 0 && first == nil {
				return s.noFields(p, isMap)
			}
			return first
		}
		i, known := 0, false
		if s.kind.isScalar() {
			i, known = p.byName[string(s.body)]
		} else {
			first = cmp.Or(first, s.mismatch("the name of a field of "+p.typ.String()))
		}
		if !s.advance(&c, known) {
			return cmp.Or(first, &FieldError{Err: errOddCount})
		}
		if !known {
			s.skip()
			continue
		}
		f := &p.fields[i]
		expected = i + 1
		if problem := s.decode(f.plan, f.in(v)); problem != nil && first == nil {
			first = problem.under(f.name)
		}
	}
}

// noFields judges elements that name no field of a struct. A map is a hash that has
// only other fields. An array is more likely bare values, as HMGET gives them.
func (s *state) noFields(p *plan, isMap bool) *FieldError {
	switch {
	case s.allowNoFields || p.typ.NumField() == 0:
		return nil
	case len(p.fields) == 0:
		return &FieldError{Err: fmt.Errorf("%s has no field that a reply can be decoded into; export one", p.typ)}
	case isMap:
		return nil
	}
	return &FieldError{Err: fmt.Errorf("an array names none of the fields of %s; decode values without names into a slice or an array", p.typ)}
}

// decodeRun is decodeStruct's shortcut. Hashes tend to be written, and so to come
// back, in the struct's order, and to hold short strings and integers. It decodes
// fields for as long as that is so, and returns how many. Whatever is unusual,
// an error included, it leaves unread.
func (s *state) decodeRun(fields []field, v reflect.Value, c *cursor) (count int) {
	rest := s.window[s.at:]
	for fields = fields[:min(len(fields), max(c.left, 0)/2)]; count < len(fields); count++ {
		f := &fields[count]
		nameSize := len(f.encodedName)
		if f.shortcut == reflect.Invalid || nameSize > len(rest) || string(rest[:nameSize]) != f.encodedName {
			break
		}
		body, size := shortString(rest[nameSize:])
		if size == 0 || max(len(f.name), len(body)) > s.maxLength {
			break
		}
		if f.shortcut == reflect.String {
			v.Field(f.index[0]).SetString(s.blocks.string(body))
		} else if n, err := parseInt(body, f.bits); err == nil {
			v.Field(f.index[0]).SetInt(n)
		} else {
			break
		}
		rest = rest[nameSize+size:]
	}
	s.at = len(s.window) - len(rest)
	c.left -= 2 * count
	c.read += 2 * count
	return count
}
