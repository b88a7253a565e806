// Package raw holds every use of unsafe in flat: a few reinterpretations of
// memory, the system calls that map it, and the instruction that prefetches it.
//
// Three rules keep its callers memory-safe:
//
//  1. Pointers never enter storage. The collector does not look there, and
//     would free what they point to.
//  2. The pointer words of a Go value are read and written through Field
//     alone, so that the compiler emits its write barriers.
//  3. Bytes given to String are on the Go heap and never change again.
package raw

import (
	"time"
	"unsafe"
)

// Bytes returns the memory of *v. Only the parts that hold no pointer may be
// read or written through it.
func Bytes[T any](v *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v))
}

// SliceBytes is like Bytes, for all the elements of s.
func SliceBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// Field returns the field at offset in value, which came from Bytes.
// Reflection must have found an F there.
func Field[F string | []byte | *time.Location | float32 | float64](value []byte, offset int) *F {
	return (*F)(unsafe.Pointer(&value[offset]))
}

// String returns b as a string without copying. The string keeps all of b's
// allocation alive.
func String(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}

// StringBytes returns the bytes of s, for reading only.
func StringBytes(s string) []byte {
	return unsafe.Slice(unsafe.StringData(s), len(s))
}
