package flat_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/gctriage/gctriage/flat"
)

func ExampleMap() {
	type Player struct {
		Name string
		Gold int
	}
	players, err := flat.NewMap[int64, Player]()
	if err != nil {
		log.Fatal(err)
	}

	players.Put(7, Player{Name: "Ada", Gold: 10})
	players.Update(7, func(p *Player) { p.Gold += 5 })
	p, ok := players.Get(7)
	players.Delete(7)
	fmt.Println(p, ok, players.Len())
	// Output: {Ada 15} true 0
}

func ExampleGroups() {
	type Item struct {
		Name  string
		Count int
	}
	items, err := flat.NewGroups[int64, Item]()
	if err != nil {
		log.Fatal(err)
	}

	items.Append(7, Item{"sword", 1}, Item{"potion", 1}, Item{"arrow", 20})
	items.Update(7, 1, func(potion *Item) { potion.Count-- })
	items.Edit(7, func(rows []Item) []Item {
		return slices.DeleteFunc(rows, func(item Item) bool { return item.Count == 0 })
	})

	var buffer []Item
	buffer = items.Get(7, buffer[:0])
	fmt.Println(buffer)
	// Output: [{sword 1} {arrow 20}]
}

func ExampleOffHeap() {
	names, err := flat.NewMap[int, string](flat.OffHeap())
	if err != nil {
		log.Fatal(err)
	}
	names.Put(1, "Ada")
	name, _ := names.Get(1)
	if err := names.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(name, "outlives the table")
	// Output: Ada outlives the table
}

func ExampleNewMap_unsupported() {
	type Player struct {
		Name    string
		Friends []int64
	}
	_, err := flat.NewMap[int64, Player]()
	fmt.Println(err)
	// Output: flat: value Player.Friends has type []int64, which cannot be stored; use an array, or keep its elements as rows of a flat.Groups
}
