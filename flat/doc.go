// Package flat holds millions of records that the garbage collector does not
// need to scan. Use it when marking is expensive and the heap is mostly one large
// map. A [Map] has one value for each key, and a [Groups] has a list of rows.
//
//	players, err := flat.NewMap[int64, Player]()
//	if err != nil {
//		return err
//	}
//	players.Put(id, Player{Name: "Ada"})
//	players.Update(id, func(p *Player) { p.Gold++ })
//	p, ok := players.Get(id)
//
// It is not a cache: nothing is evicted. Records are packed into large blocks
// without pointers, and are copied in and out. So they cannot point to each
// other, and changing what Get returned does not change the table.
//
// The package links only the standard library. But importing it raises your
// module's Go version, and the versions of dependencies that you share with this
// module, to at least those in this module's go.mod.
//
// # Types
//
// A key is an integer, a string, or a comparable struct or array without
// pointers (and so without strings). Keys are equal exactly when == says so.
//
// A value is made of numbers, bools, strings, byte slices, [time.Time], and
// arrays and structs of these. Its fields may be unexported. The constructors
// refuse any other type, and name the field.
//
// A time keeps its zone and its monotonic reading, and the table remembers each
// zone until Clear. [time.Parse] and [time.LoadLocation] can make a new copy of a
// zone on every call. After 256 such copies the table uses an equal zone that it
// already has, so compare times with Equal.
//
// # Strings and byte slices
//
// A string that was read from a table stays valid for ever, whatever happens to
// the table. On the heap it needs no allocation, because it points into one of
// the table's blocks. It also keeps that block from being freed: up to 64 KiB,
// or the whole record (in a Groups, all the key's rows) if that is larger. Use
// [strings.Clone] on strings that you keep for long.
//
// Byte slices are copied in both directions, and the caller may change them. A
// nil slice stays nil, and an empty one stays empty.
//
// # Concurrency
//
// Every method is safe for concurrent use, and each call on one key is atomic.
// Keys are spread over 32 locks. Len and Stats take them in turn, so their
// results are not a snapshot while other goroutines write.
//
// A callback of Update, Upsert or Edit is never retried. It works on a copy,
// which is stored when it returns and dropped if it panics. It may read the
// table, where it sees the old value. It must not keep its argument, and must not
// write to, clear or close the table, which can deadlock. Writers that share its
// lock wait for it; readers do not. Callbacks that write to a second table need
// a fixed order of tables, as with any nested locks.
//
// The body of a loop over All holds no lock and may call any method. As with a
// Go map, the order is unspecified. A key that is present during the whole loop
// comes exactly once, with the value that it has at that moment. A key that is
// deleted before its turn does not come, and a key that is added may or may not.
//
// # Memory
//
// A write that changes no string and no length is done in place. Other writes,
// and deletions, leave dead bytes, which later writes free a few KiB at a time.
// Steady rewriting keeps the dead bytes at 20% to 50% of the live ones; see
// [Stats]. There is no background goroutine, and no pause that grows with the
// table. With [OffHeap], Clear and Close take longer for a larger table, but
// they release the locks before they unmap it.
//
// A table holds up to 4 billion keys and 1 TiB, and one key of a Groups up to
// 1 GiB of rows. A write past these limits may panic.
package flat
