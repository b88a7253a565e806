package store

import (
	"fmt"
	"iter"
	"strings"
)

type Player struct {
	ID   int
	Name string
}

type Store struct {
	byID   map[int]*Player
	admins []*Player
}

func New() *Store { return &Store{byID: map[int]*Player{}} }

func (s *Store) Add(p *Player) { s.byID[p.ID] = p }

func (s *Store) Label(id int) string { return fmt.Sprintf("%d", id) }

func (s *Store) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, p := range s.byID {
			if !yield(strings.Repeat(p.Name, 32)) {
				return
			}
		}
	}
}

type List[T any] struct{ items []T }

//go:noinline
func (l *List[T]) Reset(n int) {
	l.items = make([]T, n)
}
