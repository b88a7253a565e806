package model

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// OnCPU is the share of the recorded marking time that predictions start from.
// They have it taken off already: it is for the recorded times alone.
func (m *Model) OnCPU() float64 {
	if share := m.summary.OnCPU(); share <= 1-leastWaiting {
		return share
	}
	return 1
}

// recordedPrice is the marking time of one cycle; nil where no source gives it.
func (m *Model) recordedPrice() *quantity.Quantity {
	q := m.summary.Get(summary.MarkCPU)
	if q == nil && m.summary.Runtime.Before(gc.FirstConcurrent) {
		q = m.summary.Get(summary.PauseTotal) // all marking was in the pause
	}
	if q == nil || m.cycles == 0 {
		return nil
	}
	if share := m.OnCPU(); share < 1 {
		*q = quantity.Between(share*q.Value, mostWaiting*share*q.Low, q.High, quantity.Estimated, q.From)
	}
	return new(q.Times(1 / m.cycles))
}

// guessPrice goes by what real programs paid per object or byte, since default
// Prometheus metrics have no GC CPU.
func (m *Model) guessPrice(live float64) quantity.Quantity {
	price, below, from := fixedPrice+pricePerByte*live, float64(byteGuessBelow), "the live heap's size"
	if objects := m.summary.ObjectsToMark(); objects != nil {
		price, below, from = fixedPrice+pricePerObject*objects.Value, objectGuessBelow, "the count of heap objects"
	}
	guess := quantity.Between(price, price/below, price*guessAbove, quantity.Estimated, from)
	used := m.summary.Get(summary.ProcessCPU)
	if used == nil || m.cycles == 0 {
		return guess
	}
	// A guess that is known to be too high is no better for that: its whole range
	// moves down, and only the process's CPU cuts it short.
	all := used.Value / m.cycles
	return guess.Times(min(1, mostMarkShare*all/price)).Capped(all)
}
