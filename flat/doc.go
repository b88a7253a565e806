// Package flat holds millions of records that the garbage collector need not
// scan. A [Map] has one value for each key, and a [Groups] a list of rows.
// Both are tables, not caches: nothing is evicted.
//
// Records are packed into large blocks without pointers. Values are copied in
// and out, so there is never a pointer to a stored record.
//
// # Types
//
// A key is an integer, a string, or a comparable struct or array without
// pointers (and so without strings). A value is made of numbers, bools,
// strings, byte slices, [time.Time], and arrays and structs of these; its
// fields may be unexported. The constructors refuse anything else, and name the
// field.
//
// # Strings and byte slices
//
// A string that was read from a table stays valid for ever, whatever happens to
// the table. On the heap it costs no allocation, because it points into one of
// the table's blocks; it also keeps that block, of 64 KiB as a rule, from being
// freed. Use [strings.Clone] on strings that you keep for long. Byte slices are
// always copied, and are the caller's to change.
//
// # Concurrency
//
// Every method is safe for concurrent use, and each call on one key is atomic.
//
// A callback (of Update, Upsert or Edit) works on a copy, which is stored when
// it returns and dropped if it panics. It may read the table, where it sees the
// old value. It must not write to the table or close it, which can deadlock,
// nor keep its argument. Some other writers wait for it; readers do not.
//
// The body of a loop over All holds no lock and may call any method. As with a
// Go map, the order is unspecified; a key that is present throughout comes
// exactly once, with the value that it has then; a key deleted before its turn
// does not come; and one that is added may or may not.
//
// # Limits
//
// A table holds up to 4 billion keys and 1 TiB, and one key of a Groups up to
// 1 GiB of rows. A write beyond these may panic, as running out of memory would.
package flat
