package resp_test

import (
	"bufio"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestReusedDestinationsAreCleared(t *testing.T) {
	d := newDecoder[comment](t)
	likes, raw := uint16(9), []byte("old")
	got := comment{ID: 1, Text: "old", Likes: &likes, Raw: raw, Secret: "old"}
	_, err := d.Decode([]byte(hash("likes", "2", "raw", "new")), &got)
	if want := (comment{Likes: new(uint16(2)), Raw: []byte("new")}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if likes != 9 || string(raw) != "old" {
		t.Errorf("the earlier value's fields became %d and %q", likes, raw)
	}
}

func TestSliceKeepsItsArray(t *testing.T) {
	array := [3]comment{{Text: "old"}, {Text: "old"}}
	got := array[:]
	_, err := newDecoder[[]comment](t).Decode([]byte("*1\r\n"+hash("id", "1")), &got)
	if err != nil || !reflect.DeepEqual(got, []comment{{ID: 1}}) || &got[0] != &array[0] {
		t.Errorf("got %+v, %v; want one comment, in the same array", got, err)
	}
}

func TestByteSlicesDoNotOverlap(t *testing.T) {
	var got [][]byte
	if _, err := newDecoder[[][]byte](t).Decode([]byte(hash("ab", "cd")), &got); err != nil {
		t.Fatal(err)
	}
	if got[0] = append(got[0], "xx"...); string(got[1]) != "cd" {
		t.Errorf("appending to one slice made the next %q", got[1])
	}
}

func TestNilDestination(t *testing.T) {
	d := newDecoder[int](t)
	_, decodeErr := d.Decode([]byte(wire(":1")), nil)
	if readErr := d.Read(bufio.NewReader(strings.NewReader(wire(":1"))), nil); decodeErr == nil || readErr == nil {
		t.Errorf("errors %v and %v, want two", decodeErr, readErr)
	}
}

func TestValuesOutliveLaterAndConcurrentCalls(t *testing.T) {
	d := newDecoder[comment](t)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			text := func(i int) string { return fmt.Sprint(worker, "-", i, strings.Repeat("x", i%120)) }
			var stream strings.Builder
			got := make([]comment, 2000)
			for i := range got {
				stream.WriteString(hash("text", text(i), "raw", text(i)))
			}
			r := bufio.NewReaderSize(strings.NewReader(stream.String()), 256)
			for i := range got {
				if err := d.Read(r, &got[i]); err != nil {
					t.Error(err)
				}
			}
			runtime.GC()
			for i, c := range got {
				if c.Text != text(i) || string(c.Raw) != text(i) {
					t.Errorf("reply %d is now %+v, want %q", i, c, text(i))
					return
				}
			}
		})
	}
	wg.Wait()
}
