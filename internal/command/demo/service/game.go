package service

import (
	"container/list"
	"encoding/binary"
	"math/rand/v2"
	"strconv"

	"github.com/gctriage/gctriage/flat"
)

// The game server keeps every player's items in memory. The stores differ in
// how many objects the collector has to visit for that.

type item struct {
	name         string
	kind, charge uint32
}

const itemsEach = 50

// A store appends a player's items to dst.
type store func(player int, dst []item) []item

func newGame(spec Spec) (worker, error) {
	var read store
	var err error
	switch spec.Variant {
	case Lists:
		read = inLists(spec.Players)
	case Slices:
		read = inSlices(spec.Players)
	case Serialised:
		read = inBytes(spec.Players)
	case FlatOffHeap:
		read, err = inFlat(spec.Players, flat.OffHeap())
	default:
		read, err = inFlat(spec.Players)
	}
	return func(n int) (uint64, error) {
		// Each request builds a scene from the items of a few players.
		var scene []item
		for nearby := range 8 {
			scene = read((n*7919+nearby)%spec.Players, scene)
		}
		var digest uint64
		for _, it := range scene {
			digest += uint64(len(it.name)) + uint64(it.kind)*uint64(it.charge)
		}
		return digest, nil
	}, err
}

func startingItems(player int) []item {
	items := make([]item, itemsEach)
	for i := range items {
		items[i] = newItem(player, i)
	}
	return items
}

func newItem(player, i int) item {
	return item{vocabulary[i%len(vocabulary)] + " charm no. " + strconv.Itoa(player+i), uint32(i), uint32(player % 100)}
}

// inLists makes three objects for each item.
func inLists(players int) store {
	table := make(map[int]*list.List, players)
	for player := range players {
		table[player] = list.New()
	}
	// Players pick items up in no order, so a list's nodes lie far apart.
	random := rand.New(rand.NewPCG(2, 2))
	for i := range itemsEach {
		for _, player := range random.Perm(players) {
			table[player].PushBack(new(newItem(player, i)))
		}
	}
	return func(player int, dst []item) []item {
		for e := table[player].Front(); e != nil; e = e.Next() {
			dst = append(dst, *e.Value.(*item))
		}
		return dst
	}
}

// inSlices leaves one object for each item: its name.
func inSlices(players int) store {
	table := make(map[int][]item, players)
	for player := range players {
		table[player] = startingItems(player)
	}
	return func(player int, dst []item) []item { return append(dst, table[player]...) }
}

// inBytes leaves one object for each player, who is decoded at every use.
func inBytes(players int) store {
	table := make(map[int][]byte, players)
	for player := range players {
		var record []byte
		for _, it := range startingItems(player) {
			record = binary.LittleEndian.AppendUint32(record, it.kind)
			record = binary.LittleEndian.AppendUint32(record, it.charge)
			record = append(append(record, byte(len(it.name))), it.name...)
		}
		table[player] = record
	}
	const header = 9
	return func(player int, dst []item) []item {
		for record := table[player]; len(record) > 0; {
			end := header + int(record[header-1])
			dst = append(dst, item{string(record[header:end]), binary.LittleEndian.Uint32(record), binary.LittleEndian.Uint32(record[4:])})
			record = record[end:]
		}
		return dst
	}
}

// inFlat leaves a few large blocks, and needs no decoding code.
func inFlat(players int, options ...flat.Option) (store, error) {
	table, err := flat.NewGroups[int, item](options...)
	if err != nil {
		return nil, err
	}
	for player := range players {
		table.Put(player, startingItems(player))
	}
	return table.Get, nil
}
