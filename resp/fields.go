package resp

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A field is where the value of one hash field goes.
type field struct {
	name string
	// index leads through embedded structs, as in reflect.Value.FieldByIndex.
	index []int
	plan  *plan

	// For decodeRun: String, Int for a signed integer of that many bits, or else
	// Invalid; and the name as Redis sends it.
	shortcut    reflect.Kind
	bits        uint
	encodedName string
}

func newField(c candidate, p *plan) field {
	f := field{name: c.name, index: c.index, plan: p, encodedName: fmt.Sprintf("$%d\r\n%s\r\n", len(c.name), c.name)}
	switch {
	case len(c.index) > 1 || methodScalar(c.typ) != nil:
	case p.kind == reflect.String:
		f.shortcut = reflect.String
	case p.kind >= reflect.Int && p.kind <= reflect.Int64:
		f.shortcut, f.bits = reflect.Int, uint(c.typ.Bits())
	}
	return f
}

// in returns the field of the struct v, allocating embedded pointers on the way.
func (f *field) in(v reflect.Value) reflect.Value {
	v = v.Field(f.index[0])
	for _, i := range f.index[1:] {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

// A candidate is a struct field that claims a name.
type candidate struct {
	name, path string
	index      []int
	typ        reflect.Type
	tagged     bool
	settable   bool
}

// compare puts the better claim first: a tag, then the shallower field.
func (c candidate) compare(other candidate) int {
	switch {
	case c.tagged == other.tagged:
		return len(c.index) - len(other.index)
	case c.tagged:
		return -1
	}
	return 1
}

// candidates lists the fields of t and of the structs that it embeds. Outer
// describes t itself, and within holds the types that embed it.
func candidates(t reflect.Type, outer candidate, within []reflect.Type) []candidate {
	if slices.Contains(within, t) {
		return nil
	}
	var all []candidate
	for f := range t.Fields() {
		tag := f.Tag.Get("redis")
		name, _, _ := strings.Cut(tag, ",")
		if name == "-" {
			continue
		}
		c := candidate{
			name:     name,
			path:     outer.path + "." + f.Name,
			index:    slices.Concat(outer.index, f.Index),
			typ:      f.Type,
			tagged:   name != "",
			settable: outer.settable && f.IsExported(),
		}
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if f.Anonymous && !c.tagged && inner.Kind() == reflect.Struct {
			// An unexported struct's fields can be set, but not a pointer to it.
			c.settable = c.settable || outer.settable && inner == f.Type
			all = append(all, candidates(inner, c, append(within, t))...)
			continue
		}
		if !c.tagged {
			c.name = f.Name
		}
		if c.tagged || c.settable {
			all = append(all, c)
		}
	}
	return all
}

func hasTags(t reflect.Type) bool {
	return slices.ContainsFunc(candidates(t, candidate{}, nil), func(c candidate) bool { return c.tagged })
}

func (known planner) fillStruct(p *plan, path string) error {
	p.aggregate = (*state).decodeStruct
	p.byName = make(map[string]int)
	all := candidates(p.typ, candidate{path: path, settable: true}, nil)
	for i, c := range all {
		if won, err := wins(i, all); err != nil {
			return err
		} else if !won {
			continue
		}
		if !c.settable {
			return fmt.Errorf("%s has a redis tag, but is unexported or behind an unexported pointer", c.path)
		}
		fieldPlan, err := known.planField(c)
		if err != nil && c.tagged {
			return fmt.Errorf(`%w; give it an UnmarshalText method, or the tag redis:"-"`, err)
		}
		// A field without a tag may not be meant for Redis at all.
		if err == nil {
			p.byName[c.name] = len(p.fields)
			p.fields = append(p.fields, newField(c, fieldPlan))
		}
	}
	return nil
}

// planField keeps no half-made plan of a field that may be passed over.
func (known planner) planField(c candidate) (*plan, error) {
	trial := maps.Clone(known)
	p, err := trial.plan(c.typ, c.path)
	if err == nil {
		maps.Copy(known, trial)
	}
	return p, err
}

// wins says whether all[i] has the one best claim to its name. As in Go, equal
// claims by name hide each other; equal claims by tag are a mistake.
func wins(i int, all []candidate) (bool, error) {
	c := all[i]
	var tie *candidate
	for j, other := range all {
		if j == i || other.name != c.name {
			continue
		}
		if order := c.compare(other); order > 0 {
			return false, nil
		} else if order == 0 {
			tie = &all[j]
		}
	}
	if tie != nil && c.tagged {
		return false, fmt.Errorf("%s and %s both have the tag redis:%q", c.path, tie.path, c.name)
	}
	return tie == nil, nil
}
