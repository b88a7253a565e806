package resp

import (
	"fmt"
	"reflect"
)

// A plan says how to decode into one type.
type plan struct {
	typ  reflect.Type
	kind reflect.Kind
	// scalar and aggregate are nil where the type cannot take such a token.
	// Pointers and interfaces have neither.
	scalar    scalarFunc
	aggregate func(*state, *plan, reflect.Value) *FieldError

	key, elem *plan
	fields    []field
	byName    map[string]int // into fields
}

// A planner remembers its plans, since a type may contain itself.
type planner map[reflect.Type]*plan

// plan returns the plan for t, which path names in errors.
func (known planner) plan(t reflect.Type, path string) (*plan, error) {
	if p, ok := known[t]; ok {
		return p, nil
	}
	p := &plan{typ: t, kind: t.Kind()}
	known[t] = p
	return p, known.fill(p, path)
}

func (known planner) fill(p *plan, path string) (err error) {
	t := p.typ
	if p.scalar = methodScalar(t); p.scalar != nil {
		// A struct may have the method only because it embeds a time.Time.
		if p.kind == reflect.Struct && hasTags(t) {
			return known.fillStruct(p, path)
		}
		return nil
	}
	if p.scalar = builtinScalar(t); p.scalar != nil {
		return nil
	}

	switch {
	case p.kind == reflect.Struct:
		return known.fillStruct(p, path)
	case p.kind == reflect.Interface && t.NumMethod() == 0:
	case p.kind == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		p.elem, err = known.plan(t.Elem(), path)
	case p.kind == reflect.Slice:
		p.aggregate = (*state).decodeSlice
		p.elem, err = known.plan(t.Elem(), path+"[i]")
	case p.kind == reflect.Array:
		p.aggregate = (*state).decodeArray
		p.elem, err = known.plan(t.Elem(), path+"[i]")
	case p.kind == reflect.Map:
		p.aggregate = (*state).decodeMap
		if p.key, err = known.plan(t.Key(), "the key of "+path); err != nil {
			return err
		}
		if p.key.scalar == nil && p.key.kind != reflect.Interface {
			return fmt.Errorf("the key of %s has type %s, which a string cannot be decoded into", path, t.Key())
		}
		p.elem, err = known.plan(t.Elem(), path+"[key]")
	default:
		return fmt.Errorf("%s has type %s, which a reply cannot be decoded into", path, t)
	}
	return err
}

func (p *plan) nilable() bool {
	return p.kind == reflect.Pointer || p.kind == reflect.Slice || p.kind == reflect.Map || p.kind == reflect.Interface
}
