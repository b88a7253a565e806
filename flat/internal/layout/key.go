package layout

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// Key converts keys to bytes that are equal exactly when the keys are ==.
type Key[K comparable] struct {
	isString bool
	// verbatim says that a key's memory is its encoding already.
	verbatim bool
	leaves   []leaf
	// nans numbers the keys that contain a NaN.
	nans atomic.Uint64
}

// NewKey inspects K, and names the field that makes it unfit for a key.
func NewKey[K comparable]() (*Key[K], error) {
	t := reflect.TypeFor[K]()
	switch t.Kind() {
	case reflect.String:
		return &Key[K]{isString: true}, nil
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
		return nil, fmt.Errorf("key has type %s; use an integer, a string or a struct", t)
	}
	w := walker{key: true}
	if err := w.walk(t, 0, rootName("key", t)); err != nil {
		return nil, err
	}
	verbatim := len(w.leaves) == 1 && w.leaves[0] == leaf{span{0, int(t.Size())}, plainLeaf}
	return &Key[K]{verbatim: verbatim, leaves: w.leaves}, nil
}

// Size returns the size of every encoded key, if all have the same.
func (c *Key[K]) Size() (size int, fixed bool) {
	for _, l := range c.leaves {
		if l.kind == floatLeaf {
			return 0, false
		}
		size += l.len()
	}
	return size, !c.isString
}

// Encode returns the key's bytes, for reading only. To spare an allocation it
// works in *key, which the caller must not use afterwards.
func (c *Key[K]) Encode(key *K) []byte {
	if c.verbatim {
		return raw.Bytes(key)
	}
	return c.encodeSlow(raw.Bytes(key))
}

func (c *Key[K]) encodeSlow(memory []byte) []byte {
	if c.isString {
		return raw.StringBytes(*raw.Field[string](memory, 0))
	}
	size, hasNaN := 0, false
	for _, l := range c.leaves {
		if l.kind == floatLeaf {
			f := floatAt(memory, l.span)
			if f == 0 {
				clear(memory[l.start:l.end])
			}
			hasNaN = hasNaN || f != f
		}
		size += copy(memory[size:], memory[l.start:l.end])
	}
	if hasNaN {
		// As in a Go map, such a key equals no other, itself included.
		return binary.AppendUvarint(slices.Clone(memory[:size]), c.nans.Add(1))
	}
	return memory[:size]
}

func floatAt(memory []byte, s span) float64 {
	if s.len() == 4 {
		return float64(*raw.Field[float32](memory, s.start))
	}
	return *raw.Field[float64](memory, s.start)
}

// Decode reverses Encode.
func (c *Key[K]) Decode(encoded []byte, strings Strings) K {
	var key K
	memory := raw.Bytes(&key)
	if c.isString {
		*raw.Field[string](memory, 0) = raw.String(strings.keep(encoded))
		return key
	}
	for _, l := range c.leaves {
		encoded = encoded[copy(memory[l.start:l.end], encoded):]
	}
	return key
}
