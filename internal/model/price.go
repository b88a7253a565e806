package model

import (
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// cyclePrice is the marking time of one cycle, where a source gives it.
func cyclePrice(s *summary.Summary) (price quantity.Quantity, known bool) {
	cycles := s.Value(summary.Cycles)
	if q, ok := s.Lookup(summary.MarkCPU); ok && cycles > 0 {
		if share := onCPU(s); share < 1 {
			q = quantity.Between(share*q.Value, 0.75*share*q.Low, q.High, quantity.Estimated, q.From)
		}
		return q.Times(1 / cycles), true
	}
	if q, ok := s.Lookup(summary.PauseTotal); ok && cycles > 0 && s.Runtime.Before(5) {
		return q.Times(1 / cycles), true // all marking was in the pause
	}
	return quantity.Quantity{}, false
}

// onCPU is the share of the recorded marking time that was work. The runtime
// times marking by the wall clock, so on a busy machine it can pass the CPU of
// the whole process, and a setting would seem to save more than there is.
func onCPU(s *summary.Summary) float64 {
	// Below this the correction is within a price's spread between runs.
	const muchWaiting = 0.3
	// A cycle shorter than the system's time slice is seldom interrupted: there
	// the waiting is that of a server's threads as they wake.
	const timeSlice = 4e-3
	mark, _ := s.Lookup(summary.MarkCPU)
	wait, _ := s.Lookup(summary.CPUWaitShare)
	if mark.Basis != quantity.Measured || wait.Basis != quantity.Measured || wait.Value < muchWaiting || mark.Value < timeSlice*s.Value(summary.Cycles) {
		return 1
	}
	return max(1-wait.Value, 0.01)
}

// guessPrice goes by what real programs paid per object or byte, since default
// Prometheus metrics have no GC CPU.
func guessPrice(s *summary.Summary) quantity.Quantity {
	const fixed, perObject, perByte = 1.5e-3, 60e-9, 1e-3 / mib
	price := fixed + perByte*s.Value(summary.LiveHeap)
	guess := quantity.Between(price, price/20, price*3, quantity.Estimated, "the live heap's size")
	if objects := s.ObjectsToMark(); objects != nil {
		price = fixed + perObject*objects.Value
		guess = quantity.Between(price, price/5, price*3, quantity.Estimated, "the count of heap objects")
	}
	used, ok := s.Lookup(summary.ProcessCPU)
	cycles := s.Value(summary.Cycles)
	if !ok || cycles == 0 {
		return guess
	}
	// Marking seldom takes over half of a process's CPU. A guess above that is
	// known to be too dear, which is no reason to trust it more: its whole range
	// moves down, and only the process's CPU cuts it short.
	all := used.Value / cycles
	return guess.Times(min(1, all/2/price)).Capped(all)
}
