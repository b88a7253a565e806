package service

import (
	"bufio"
	"bytes"
	"testing"
)

func TestCuresAnswerAsTheSickVersionsDo(t *testing.T) {
	for _, variants := range [][]Variant{
		{NewsSick, NewsCured}, {LoginSick, LoginCured}, {Lists, Slices, Serialised, Flat, FlatOffHeap},
	} {
		var want uint64
		for i, variant := range variants {
			work, err := Spec{Variant: variant, Players: 20}.worker()
			if err != nil {
				t.Fatal(err)
			}
			var got uint64
			for n := range 50 {
				answer, _ := work(n)
				got = got*31 + answer
			}
			if i == 0 {
				want = got
			} else if got != want || got == 0 {
				t.Errorf("%s answers %d, and %s %d", variant, got, variants[0], want)
			}
		}
	}
}

func TestHashReaders(t *testing.T) {
	fields := HashFields(3)
	if len(fields) != 2*35 {
		t.Fatalf("%d names and values", len(fields))
	}
	want := uint64(1000+37*3+14) + uint64(len(fields[len(fields)-1]))
	for i, read := range []hashReader{slicePerField, pooledFields} {
		if got, err := read(bufio.NewReader(bytes.NewReader(AppendArray(nil, fields...)))); got != want || err != nil {
			t.Errorf("reader %d gives %d, %v; want %d", i, got, err, want)
		}
		if _, err := read(bufio.NewReader(bytes.NewReader([]byte("-MOVED 1 elsewhere\r\n")))); err == nil {
			t.Errorf("reader %d accepts an error reply", i)
		}
	}
}
