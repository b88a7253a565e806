//go:build !race

// The race detector makes sync.Pool drop what it is given.

package resp_test

import (
	"bufio"
	"strings"
	"testing"
	"time"
)

func TestHashesCostNoObjectOfTheirOwn(t *testing.T) {
	type row struct {
		ID    int64     `redis:"id"`
		Score float64   `redis:"score"`
		Shown bool      `redis:"shown"`
		Text  string    `redis:"text"`
		Raw   []byte    `redis:"raw"`
		At    time.Time `redis:"at"`
	}
	reply := hash("text", "some words", "id", "12345", "score", "0.5", "shown", "1", "raw", "xyz", "other", "x", "at", "2024-05-06T07:08:09Z")
	batch := "*100\r\n" + strings.Repeat(reply, 100)
	raw, source := []byte(batch), strings.NewReader(batch)
	r := bufio.NewReader(source)
	d := newDecoder[[]row](t)
	var rows []row
	allocations := testing.AllocsPerRun(50, func() {
		source.Reset(batch)
		_, decodeErr := d.Decode(raw, &rows)
		if err := d.Read(r, &rows); err != nil || decodeErr != nil {
			t.Fatal(err, decodeErr)
		}
	})
	if allocations > 1 {
		t.Errorf("200 hashes took %v allocations, want at most 1", allocations)
	}
}
