package summary

import (
	"reflect"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

func TestEveryKeyHasOneRowOfPrecedence(t *testing.T) {
	for _, info := range keys {
		if precedence[info.Key] == nil {
			t.Errorf("%s has no row", info.Key)
		}
	}
	if len(precedence) != len(keys) {
		t.Errorf("%d rows for %d keys", len(precedence), len(keys))
	}
}

func TestTheOrderOfChoosingIsFree(t *testing.T) {
	rec := steadyService.pair(func(*recording.Scrape) {})
	rec.Log, rec.Usage = fixture.Service{}.Recording().Log, &recording.Usage{Wall: time.Hour, CPU: time.Minute}
	for _, rec := range []*recording.Recording{rec, {Log: rec.Log}, {Scrapes: rec.Scrapes}} {
		want := summarise(t, rec, Options{})
		for _, first := range keys {
			in, _ := prepare(rec, Options{})
			if got := newChooser(in).get(first.Key); !reflect.DeepEqual(got, want.Get(first.Key)) {
				t.Errorf("%s, chosen first: got %+v, want %+v", first.Key, got, want.Get(first.Key))
			}
		}
	}
}
