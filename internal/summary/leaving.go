package summary

import (
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/sites"
)

// These are on their way out.

type Site = sites.Site

func New(name string) *Summary { return &Summary{Name: name, chosen: map[Key]offer{}} }

func (s *Summary) Lookup(key Key) (quantity.Quantity, bool) {
	o, ok := s.chosen[key]
	return o.Quantity, ok
}

func (s *Summary) Value(key Key) float64 { return s.chosen[key].Value }

func (s *Summary) Set(key Key, q quantity.Quantity) { s.chosen[key] = offer{Quantity: q} }
