// Package hugepage makes large arrays that are quick to fill and to read at random.
package hugepage

import "unsafe"

// Make is make, but asks the kernel for huge pages.
func Make[T any](length, capacity int) []T {
	array := make([]T, length, capacity)
	if size := uintptr(capacity) * unsafe.Sizeof(*new(T)); size >= 4<<20 {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), size))
	}
	return array
}
