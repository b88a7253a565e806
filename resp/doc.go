// Package resp decodes Redis replies straight into the caller's structs,
// without an object for every key and value. It reads RESP2 and RESP3. It is a
// decoder, not a client: give [Decoder.Decode] the bytes of go-redis's RawCmd,
// or [Decoder.Read] the reader that radix passes to an Unmarshaler.
//
// # Types
//
//   - A string, integer, double or boolean decodes into a string, a byte slice or
//     array, or any number or bool that its text spells.
//   - It also decodes into a type with one of these methods, in order of
//     preference: ScanRedis(string) error as in go-redis, RedisScan(any) error as
//     in redigo, UnmarshalText (as [time.Time] has) and UnmarshalBinary.
//   - An array, set or map decodes into a slice, or an array of the right length.
//     A map counts as its keys and values in turn, as in RESP2.
//   - A map, or an array of keys and values in turn, decodes into a struct or map.
//   - A pointer is allocated unless the value is null.
//   - An empty interface receives a string, int64, float64, bool, []any,
//     map[string]any or nil.
//
// A struct field is named by its `redis:"name"` tag or, without one, by its Go
// name; "-" leaves it out, and options after a comma are ignored. The fields of
// embedded structs count as the outer struct's. Unknown names are skipped, but
// an array that has only such names is an error, unless [AllowNoFields] is set.
//
// A null leaves the zero value. If that is the whole reply, and the type has no
// nil to show it, the error is [ErrNull]. Attributes are skipped, and so are
// push messages unless [KeepPushes] is set.
//
// # Errors
//
// After [ErrNull], a [*ServerError] or a [*FieldError], the whole reply has been
// consumed, and the next can be read. After any other, close the connection.
// [InStep] tells the two apart.
//
// # Memory
//
// Nothing decoded refers to the input. Strings and byte slices of up to 2 KiB
// are copied into shared blocks of 16 KiB, which are never reused: they stay
// valid for ever, but each keeps its block alive. Clone those that you keep for
// long.
package resp
