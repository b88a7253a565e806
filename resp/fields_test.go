package resp_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/resp"
)

type comment struct {
	ID      int64    `redis:"id"`
	Text    string   `redis:"text,omitempty"`
	Likes   *uint16  `redis:"likes"`
	Raw     []byte   `redis:"raw"`
	Parent  *comment `redis:"parent"`
	Author  string
	Secret  string `redis:"-"`
	Updates chan int
	hidden  string //nolint:unused // It must stay empty.
}

func TestHashes(t *testing.T) {
	want := comment{ID: 7, Text: "hi", Likes: new(uint16(3)), Raw: []byte("x"), Author: "ann"}
	check(t, hash("id", "7", "text", "hi", "likes", "3", "raw", "x", "Author", "ann"), want, "")
	check(t, wire("%5 +Author +ann +raw +x +likes :3 +text +hi +id :7"), &want, "")
	check(t, hash(), comment{}, "")
	check(t, hash("Secret", "a", "-", "b", "hidden", "c", "Updates", "d", "ID", "1", "", "e"), comment{}, "", resp.AllowNoFields())
	check(t, hash("other", strings.Repeat("x", 100_000), "id", "1", "id", "2"), comment{ID: 2}, "")
	check(t, wire("%2 +other %1 +id *1 :9 +parent %1 +id :2"), comment{Parent: &comment{ID: 2}}, "")
}

func TestValuesWithoutNames(t *testing.T) {
	type z struct {
		Member string  `redis:"member"`
		Score  float64 `redis:"score"`
	}
	type unexported struct{ id int } //nolint:unused // It must stay empty.
	const none = "names none of the fields"
	check(t, hash("hello", "7"), comment{}, none)                                              // HMGET
	check(t, wire("*2 *2 $3 ann ,1.5 *2 $3 bob ,2"), []z{{}, {}}, "field [0]: an array "+none) // ZRANGE WITHSCORES
	check(t, wire("~2 +a +b"), &comment{}, none)
	check(t, wire("*? +a _ ."), comment{}, none)
	check(t, wire("%2 +parent *2 +a +b +id :1"), comment{ID: 1, Parent: &comment{}}, "field parent: an array "+none)
	check(t, wire("%1 +id :1"), unexported{}, "export one")

	check(t, wire("%1 +other +a"), comment{}, "")
	check(t, hash("other", "a", "id", "0"), comment{}, "")
	check(t, hash("id", "0", "other", "a"), comment{}, "")
	check(t, wire("*2 +text _"), comment{}, "")
	check(t, hash("a", "b"), struct{}{}, "")
}

func TestFieldsInOrderGetNoSpecialTreatment(t *testing.T) {
	type row struct {
		A int8
		B string
		C shouted
	}
	check(t, hash("A", "-128", "B", "b", "C", "c"), row{-128, "b", "C"}, "")
	check(t, hash("A", "128", "B", "b"), row{B: "b"}, "field A: ")
	check(t, "*3\r\n"+hash("A", "1")+bulk("B")+bulk("b"), []row{{A: 1}, {}, {}}, "field [1]: ")
	if _, err := newDecoder[row](t, resp.MaxLength(2)).Decode([]byte(hash("A", "100")), new(row)); resp.InStep(err) {
		t.Errorf("a value beyond MaxLength gave error %v", err)
	}
}

func TestFieldErrorsSpareTheRest(t *testing.T) {
	check(t, hash("id", "x", "likes", "70000", "text", "hi"), comment{Text: "hi"}, `field id: cannot decode "x" into int64`)
	check(t, wire("%2 +text *2 :1 :2 +id :1"), comment{ID: 1}, "field text: cannot decode an array")
	check(t, wire("%2 *1 +id :5 +id :1"), comment{ID: 1}, "an array into the name of a field")
	check(t, hash("id", "1", "text"), comment{ID: 1}, "odd number")
	check(t, wire("*2 %0 %1 +parent %2 +id +x +text +a"), []comment{{}, {Parent: &comment{Text: "a"}}}, "field [1].parent.id: ")
}

type (
	base struct {
		ID   int `redis:"id"`
		Name string
	}
	Extra struct {
		*Extra
		Note string `redis:"note"`
		Name string
	}
	derived struct {
		base
		*Extra
		time.Time
		OwnID int `redis:"id"`
	}
)

func TestEmbeddedStructs(t *testing.T) {
	check(t, hash("id", "1", "Name", "ambiguous"), derived{OwnID: 1}, "")
	check(t, hash("note", "a"), derived{Extra: &Extra{Note: "a"}}, "")
	check(t, hash("id", "1", "Name", "a"), struct{ base }{base{1, "a"}}, "")
}

func refusal[T any](options ...resp.Option) error {
	_, err := resp.NewDecoder[T](options...)
	return err
}

func TestRefusals(t *testing.T) {
	type loop *loop
	type job struct {
		Steps []func() `redis:"steps"`
	}
	type private struct {
		count int `redis:"count"` //nolint:unused // Only its tag matters.
	}
	type twice struct {
		A int `redis:"n"`
		B int `redis:"n"`
	}
	type behind struct{ *base }
	for want, err := range map[string]error{
		"job.Steps[i] has type func()":  refusal[job](),
		"private.count has a redis tag": refusal[private](),
		"twice.A and twice.B both":      refusal[twice](),
		"behind.base.ID":                refusal[behind](),
		"has type resp_test.loop":       refusal[loop](),
		"the key of T has type [2]int":  refusal[map[[2]int]int](),
		"T[i] has type io.Reader":       refusal[[]io.Reader](),
		"MaxLength is 0":                refusal[int](resp.MaxLength(0)),
		"MaxElements is -1":             refusal[int](resp.MaxElements(-1)),
		"MaxDepth is 20000":             refusal[int](resp.MaxDepth(20_000)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}
