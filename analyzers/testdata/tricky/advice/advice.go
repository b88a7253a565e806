// Package advice has the findings that are never fixed automatically.
package advice

import (
	"bytes"
	"container/list"
	"fmt"
	"io"
	"sync"
	"text/template"
	"time"
)

func Render(w io.Writer, text string) error {
	if t, err := template.New("given").Parse(text); err == nil {
		return t.Execute(w, nil)
	}
	return template.Must(template.New("page").Parse("{{.}}")).Execute(w, nil) // want rebuilt advice
}

func PerCall(w io.Writer, r io.Reader) {
	buf := make([]byte, 32<<10) // want scratchbuffer advice
	n, _ := r.Read(buf)
	w.Write(buf[:n])
}

func PerIteration(w io.Writer, items []string) {
	for _, item := range items {
		var line bytes.Buffer // want scratchbuffer advice
		fmt.Fprintln(&line, item)
		w.Write(line.Bytes())
	}
}

func Returned(r io.Reader) []byte {
	buf := make([]byte, 4096)
	n, _ := r.Read(buf)
	return buf[:n]
}

func ReturnedBytes(s string) []byte {
	var buf bytes.Buffer
	buf.WriteString(s)
	return buf.Bytes()
}

func Sent(r io.Reader, to chan []byte) {
	for range 3 {
		buf := make([]byte, 4096)
		r.Read(buf)
		to <- buf
	}
}

func OnTheStack(s string) int {
	buf := make([]byte, 1024)
	return copy(buf, s)
}

func AlreadyReused(r io.Reader) {
	buf := make([]byte, 4096)
	for {
		if _, err := r.Read(buf); err != nil {
			return
		}
	}
}

var pool sync.Pool

func PutSlice(b []byte) { pool.Put(b) } // want poolmisuse advice

func PutFixed(b *[]byte, a *[4096]byte, m map[int]int) { pool.Put(b); pool.Put(a); pool.Put(m) }

func PutAnySize(b *bytes.Buffer) {
	b.Reset()
	pool.Put(b) // want poolmisuse advice
}

func PutGrown(b *[]byte, s string) {
	*b = append((*b)[:0], s...)
	pool.Put(b) // want poolmisuse advice
}

func PutCapped(b *bytes.Buffer) {
	if b.Cap() <= 64<<10 {
		pool.Put(b)
	}
}

type Player struct {
	ID    int
	Name  string
	Seen  time.Time
	Items *Item // want pointerheavy advice
}

type Item struct {
	next *Item
	kind int
}

type World struct {
	players map[int]*Player // want pointerheavy advice
	byTown  map[int][]*Item // want pointerheavy advice
	queue   list.List       // want pointerheavy advice
	values  []Item
	leader  *Player
}

var All []*Player // want pointerheavy advice

func Local() int {
	var few []*Player
	return len(few)
}
