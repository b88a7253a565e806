package summary

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
)

// partSizes are the parts that a source tells.
type partSizes map[Part]quantity.Quantity

func (sizes partSizes) sum(of ...Part) (sum float64) {
	for _, part := range of {
		sum += sizes[part].Value
	}
	return sum
}

// splitHeap divides the heap's objects. It does not where all that is known of the
// live heap is that it is no larger than they are.
func (sizes partSizes) splitHeap(heap quantity.Quantity, live *quantity.Quantity) {
	if live == nil || live.Low == 0 && live.Value >= heap.Value {
		return
	}
	kept := live.Capped(heap.High)
	kept = quantity.Between(min(kept.Value, heap.Value), kept.Low, kept.High, quantity.Estimated, kept.From)
	sizes[PartLiveHeap] = kept
	sizes[PartGarbage] = quantity.Between(heap.Value-kept.Value, max(0, heap.Low-kept.High), heap.High-kept.Low,
		quantity.Estimated, kept.From)
}

// untouchedRecords is about how much the runtime maps for its records ahead of
// use, such as the profiler's hash table. It was 2.8 to 3.6 MiB in heaps of 50 to 400 MiB.
const untouchedRecords = 4 * mib

// fit cuts Go's parts down to the room that they have, and returns by how much. No
// source says whose pages are missing, so beyond the runtime's usual few each part
// gives in proportion, and its range allows that it gave all or none.
func (sizes partSizes) fit(room float64) (excess float64) {
	if excess = sizes.sum(goParts...) - room; excess <= 0 {
		return 0
	}
	left := excess
	cut := func(part Part, by float64) {
		if q, ok := sizes[part]; ok && by > 0 {
			value := max(0, q.Value-by)
			sizes[part] = quantity.Between(value, max(0, q.Low-left), min(q.High, room), quantity.Estimated, q.From)
		}
	}
	const mostUntouched = 0.75 // of the runtime's records
	usual := min(excess, untouchedRecords, mostUntouched*sizes.sum(PartRuntime))
	cut(PartRuntime, usual)
	left -= usual
	if left == 0 {
		return excess
	}
	share := left / (room + left)
	for _, part := range goParts {
		cut(part, share*sizes.sum(part))
	}
	return excess
}

// table makes rows of whole bytes that add up to the total. The sizes must fit in it.
func (sizes partSizes) table(total MemoryTotal) Memory {
	if total.Bytes = wholeBytes(total.Bytes.Value, total.Bytes); total.Bytes.Value <= 0 {
		return Memory{}
	}
	m := Memory{Total: &total}
	rest := total.Bytes
	var told, rounded float64
	for _, part := range parts {
		q, ok := sizes[part]
		if !ok {
			continue
		}
		// Rounding the running sum keeps the errors from adding up.
		told += q.Value
		size := min(math.Round(told), total.Bytes.Value) - rounded
		rounded += size
		m.Rows = append(m.Rows, MemoryRow{part, wholeBytes(size, q.Capped(total.Bytes.High))})
	}
	if rest.Value -= rounded; rest.Value > 0 {
		// The heap's two parts err against each other, so their errors cancel.
		for _, row := range m.Rows {
			if row.Part == PartLiveHeap && m.Get(PartGarbage) != nil || row.Part == PartGarbage {
				row.Bytes.Low, row.Bytes.High = row.Bytes.Value, row.Bytes.Value
			}
			rest.Low, rest.High = max(0, rest.Low-row.Bytes.High), rest.High-row.Bytes.Low
			rest.Basis = quantity.Estimated
		}
		if total.Outside != nil { // it may hide pages that Go has not touched
			rest.High = min(total.Bytes.High, rest.High+untouchedRecords)
		}
		m.Rows = append(m.Rows, MemoryRow{PartUnknown, wholeBytes(rest.Value, rest)})
	}
	return m
}

// wholeBytes is a size with the range, basis and origin of q.
func wholeBytes(size float64, q quantity.Quantity) quantity.Quantity {
	return quantity.Between(math.Round(size), math.Round(q.Low), math.Round(q.High), q.Basis, q.From)
}
