package flat_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unsafe"

	"github.com/gctriage/gctriage/flat"
)

// roundTrip stores values in both kinds of table, and compares what comes back.
func roundTrip[V any](t *testing.T, values ...V) {
	t.Helper()
	for _, option := range []flat.Option{nil, flat.OffHeap()} {
		m, g := newMap[int, V](t, option), newGroups[int, V](t, option)
		for _, want := range values {
			m.Put(0, want)
			g.Append(0, want)
			if got, ok := m.Get(0); !ok || !reflect.DeepEqual(got, want) {
				t.Errorf("Map: got %#v, %v; want %#v", got, ok, want)
			}
		}
		g.Update(0, 0, func(v *V) { *v = values[len(values)-1] })
		g.Remove(0, len(values)-1)
		want := append([]V{values[len(values)-1]}, values[1:]...)[:len(values)-1]
		if got := g.Get(0, []V{}); !reflect.DeepEqual(got, want) {
			t.Errorf("Groups: got %#v, want %#v", got, want)
		}
	}
}

func TestValueTypes(t *testing.T) {
	type (
		octet   uint8
		label   string
		stamp   time.Time
		wrapped struct {
			time.Time
			player
			_    string
			none [0]string
			end  struct{}
		}
	)
	now := time.Now()
	roundTrip(t, struct{}{}, struct{}{}, struct{}{})
	roundTrip(t, true, false)
	roundTrip(t, complex(1, -2), 0)
	roundTrip(t, "", "a", letters[:127], letters[:128], letters[:16384], letters, "")
	roundTrip[label](t, "a", "b")
	roundTrip(t, nil, []byte{}, nil, []byte{0}, []byte(letters[:126]), []byte(letters[:127]))
	roundTrip(t, []octet{1}, nil)
	roundTrip(t, json.RawMessage("{}"), nil)
	roundTrip(t, now, now.UTC(), time.Time{}, time.Unix(1<<40, 1))
	roundTrip(t, stamp(now), stamp{})
	roundTrip(t, wrapped{Time: now, player: makePlayer(1, 2), none: [0]string{}, end: struct{}{}}, wrapped{})
	roundTrip(t, [2][2]string{{"a", ""}, {"", "b"}}, [2][2]string{{"", "a"}, {"b", ""}})
	roundTrip(t, [3]time.Time{1: now}, [3]time.Time{2: now.In(zones[2])})
	roundTrip(t, [40_000]uint32{39_999: 1}, [40_000]uint32{2})
}

func refusals[K comparable, V any]() []error {
	_, mapErr := flat.NewMap[K, V]()
	_, groupsErr := flat.NewGroups[K, V](flat.OffHeap())
	return []error{mapErr, groupsErr}
}

func TestRefusalsNameTheField(t *testing.T) {
	type (
		item   struct{ owner *player } //nolint:unused // Only its type matters.
		bag    struct{ Items [4]item }
		named  struct{ Realm string }
		dated  struct{ Day time.Time }
		unused struct{ _ *int }
	)
	for want, errs := range map[string][]error{
		"flat: value bag.Items[i].owner has type *flat_test.player": refusals[int, bag](),
		"value has type *flat_test.player":                          refusals[int, *player](),
		"value.Tags has type []string":                              refusals[int, struct{ Tags []string }](),
		"value.M has type map[int]int":                              refusals[int, struct{ M map[int]int }](),
		"value.Err has type error":                                  refusals[int, struct{ Err error }](),
		"value.F has type func()":                                   refusals[int, struct{ F func() }](),
		"value.C has type chan int":                                 refusals[int, struct{ C chan int }](),
		"value.P has type unsafe.Pointer":                           refusals[int, struct{ P unsafe.Pointer }](),
		"value.Zone has type *time.Location":                        refusals[int, struct{ Zone *time.Location }](),
		"value.From.":                                               refusals[int, struct{ From netip.Addr }](),
		"value unused._ has type *int":                              refusals[int, unused](),
		"key named.Realm has type string":                           refusals[named, int](),
		"key dated.Day has type time.Time":                          refusals[dated, int](),
		"key unused._ has type *int":                                refusals[unused, int](),
		"key has type interface {}":                                 refusals[any, int](),
		"key has type float64":                                      refusals[float64, int](),
	} {
		for _, err := range errs {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error %v, want one with %q", err, want)
			}
		}
	}
}

// likeAMap puts keys in turn, and checks which of them count as the same.
func likeAMap[K comparable](t *testing.T, keys ...K) {
	t.Helper()
	m, model := newMap[K, int](t), make(map[K]int)
	for i, key := range keys {
		m.Put(key, i)
		model[key] = i
	}
	for _, key := range keys {
		want, wantOK := model[key]
		if got, ok := m.Get(key); got != want || ok != wantOK {
			t.Errorf("Get(%v) = %d, %v; want %d, %v", key, got, ok, want, wantOK)
		}
	}
	count := 0
	for key, i := range m.All() {
		if count++; key != keys[i] && fmt.Sprint(key) != fmt.Sprint(keys[i]) {
			t.Errorf("All gave key %v, want %v", key, keys[i])
		}
	}
	if count != len(model) {
		t.Errorf("%v make %d keys, want %d", keys, count, len(model))
	}
}

func TestKeysAreEqualAsInAMap(t *testing.T) {
	type (
		name  string
		point struct {
			layer uint8
			x     float32
			z     complex128
		}
		blank struct{ a, _, b uint8 }
	)
	minusZero, nan := math.Copysign(0, -1), float32(math.NaN())
	likeAMap(t, struct{}{}, struct{}{})
	likeAMap[int8](t, 0, -1, 1, 0)
	likeAMap(t, "", "a", "a\x00", name(letters[:63]), name(letters[:64]), name(letters), "")
	likeAMap(t, [16]byte{}, [16]byte{15: 1})
	likeAMap(t, point{}, point{0, float32(minusZero), complex(0, minusZero)}, point{1, nan, 0}, point{1, nan, 0}, point{z: 1i})
	likeAMap(t, blank{1, 2, 3}, blank{1, 9, 3}, blank{3, 2, 1})

	dirty := paddedKey{a: 1, b: 2}
	(*[2]byte)(unsafe.Pointer(&dirty))[1] = 0xff
	likeAMap(t, [2]paddedKey{dirty, dirty}, [2]paddedKey{{a: 1, b: 2}, {a: 1, b: 2}}, [2]paddedKey{dirty})
}

// Parsing a time or loading a zone makes a new Location every time. Keeping
// them all would bring back an object or three for each record.
func TestFreshTimeZonesDoNotPileUp(t *testing.T) {
	makeTime := func(i int) time.Time {
		// The impostor has Berlin's name, and its offset in 1970.
		zone := []*time.Location{time.FixedZone("", 19800), time.FixedZone("Europe/Berlin", 3600)}[i%2]
		if i%50 == 0 {
			var err error
			if zone, err = time.LoadLocation([]string{"Europe/Berlin", "Europe/Paris"}[i/50%2]); err != nil {
				t.Fatal(err)
			}
		}
		return time.Unix(int64(i)*50_000, 0).In(zone)
	}
	const count = 20_000
	m := newMap[int, time.Time](t)
	for i := range count {
		m.Put(i, makeTime(i))
	}
	distinct := make(map[*time.Location]bool)
	for i, got := range m.All() {
		distinct[got.Location()] = true
		want := makeTime(i)
		if got.Location().String() != want.Location().String() || got.AddDate(0, 6, 0).String() != want.AddDate(0, 6, 0).String() {
			t.Fatalf("time %d is %v in %q, want %v in %q", i, got, got.Location(), want, want.Location())
		}
	}
	if len(distinct) > 300 {
		t.Errorf("%d times in 4 zones kept %d Locations", count, len(distinct))
	}
}
