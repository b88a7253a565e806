package layout

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxDuplicates bounds the zones kept although an equivalent one is known.
	// Keeping the same pointer lets a time come back == to what went in, but
	// time.Parse and time.LoadLocation can make a new one for every record.
	maxDuplicates = 256
	// commonZones is how many zones are found without taking the lock. Most
	// programs use only time.Local.
	commonZones = 4
)

// A zoneTable numbers time zones, and keeps them where the collector sees them.
// Number 0 is the nil zone, which means UTC.
type zoneTable struct {
	list atomic.Pointer[[]*time.Location] // append-only; zone n is at n-1

	mu         sync.Mutex
	byPointer  map[*time.Location]uint32
	byTraits   map[zoneTraits][]uint32
	duplicates int
}

// zoneTraits describe a fixed zone fully, and tell most others apart.
type zoneTraits struct {
	name, abbreviation string
	offset             int
	fixed, daylight    bool
}

func traitsOf(zone *time.Location) zoneTraits {
	t := time.Unix(0, 0).In(zone)
	abbreviation, offset := t.Zone()
	start, end := t.ZoneBounds()
	return zoneTraits{zone.String(), abbreviation, offset, start.IsZero() && end.IsZero(), t.IsDST()}
}

func (z *zoneTable) all() []*time.Location {
	if list := z.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (z *zoneTable) zone(number uint32) *time.Location {
	if number == 0 {
		return nil
	}
	return z.all()[number-1]
}

func (z *zoneTable) number(zone *time.Location) uint32 {
	if zone == nil {
		return 0
	}
	list := z.all()
	for i, known := range list[:min(len(list), commonZones)] {
		if known == zone {
			return uint32(i + 1)
		}
	}

	z.mu.Lock()
	defer z.mu.Unlock()
	if number, ok := z.byPointer[zone]; ok {
		return number
	}
	traits := traitsOf(zone)
	equivalent := z.equivalent(zone, traits)
	if equivalent != 0 && z.duplicates >= maxDuplicates && zone != time.Local {
		return equivalent
	}
	number := z.add(zone)
	if equivalent != 0 {
		z.duplicates++
	} else {
		z.byTraits[traits] = append(z.byTraits[traits], number)
	}
	return number
}

// equivalent returns the number of a known zone with the same name and rules, or 0.
func (z *zoneTable) equivalent(zone *time.Location, traits zoneTraits) uint32 {
	for _, number := range z.byTraits[traits] {
		if traits.fixed || reflect.DeepEqual(zone, z.zone(number)) {
			return number
		}
	}
	return 0
}

func (z *zoneTable) add(zone *time.Location) uint32 {
	if z.byPointer == nil {
		z.byPointer = make(map[*time.Location]uint32)
		z.byTraits = make(map[zoneTraits][]uint32)
	}
	list := append(z.all(), zone)
	z.list.Store(&list)
	z.byPointer[zone] = uint32(len(list))
	return uint32(len(list))
}

func (z *zoneTable) reset() {
	z.list.Store(nil)
	z.byPointer, z.byTraits, z.duplicates = nil, nil, 0
}
