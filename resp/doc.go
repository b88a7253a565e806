// Package resp decodes Redis replies directly into your structs, without
// allocating an object for every key and value. It reads RESP2 and RESP3. Use it
// when a Redis client's reader makes much of a service's garbage.
//
//	type Comment struct {
//		Text  string `redis:"text"`
//		Likes int    `redis:"likes"`
//	}
//
//	decoder, err := resp.NewDecoder[Comment]() // once
//	if err != nil {
//		return err
//	}
//	var c Comment
//	_, err = decoder.Decode(raw, &c) // raw is the reply to HGETALL
//
// It is a decoder, not a client. Give [Decoder.Decode] the bytes of go-redis's
// RawCmd, or give [Decoder.Read] the reader that radix passes to an Unmarshaler;
// docs/resp.md in this module has code for both. It does not work with redigo or
// rueidis, which do not expose the bytes of a hash reply.
//
// The package links only the standard library. But importing it raises your
// module's Go version, and the versions of dependencies that you share with this
// module, to at least those in this module's go.mod.
//
// # Types
//
//   - A string, integer, double, boolean or big number decodes into a string, a
//     byte slice or byte array, or any number or bool that its text represents. A
//     number that overflows is an error. A [time.Duration] reads nanoseconds.
//   - It also decodes into a type with one of these methods, in order of
//     preference: ScanRedis(string) error as in go-redis, RedisScan(any) error as
//     in redigo, UnmarshalText (so [time.Time] reads RFC 3339) and UnmarshalBinary.
//   - An array, set or map decodes into a slice, or an array of the right length.
//     A map counts as its keys and values, alternating, as in RESP2.
//   - A map, or an array of alternating keys and values, decodes into a struct or
//     a map.
//   - A null leaves the zero value. Use a pointer to tell null from zero; see also
//     [ErrNull].
//   - An empty interface receives a string, int64, float64, bool, []any,
//     map[string]any or nil.
//
// Streamed strings and aggregates are read like any others. Attributes are
// skipped, and so are push messages unless [KeepPushes] is set.
//
// # Structs
//
// A field is named by its `redis:"name"` tag, in which options after a comma are
// ignored. The tag "-" leaves the field out. An exported field without a tag has
// its Go name, as in radix and redigo. go-redis ignores such fields; tag them "-"
// to get the same result.
//
// The fields of an embedded struct without a tag count as the outer struct's. If
// two fields have one name, a tag wins over a Go name, and then the less deeply
// embedded field wins.
//
// Hash fields that the struct does not have are skipped. Redis gives an empty
// hash for an absent key, which decodes as the zero struct without an error.
//
// A struct needs names, and HMGET, MGET and ZRANGE give values without names.
// Decode those into []string or []*string, or RESP3's pairs into [][2]string. See
// [AllowNoFields] for a reply that names none of a struct's fields.
//
// # Errors
//
// After [ErrNull], a [*ServerError] or a [*FieldError], the whole reply has been
// read, and the next one can be read. After any other error, close the
// connection. [InStep] says which case it is.
//
// # Memory
//
// Nothing decoded points into the input. Strings and byte slices of up to 2 KiB
// are copied into shared blocks of 16 KiB, which are never reused. They stay
// valid for ever, but each keeps its block from being freed, so clone those that
// you keep for long.
//
// A length is checked against [MaxLength] or [MaxElements] before anything is
// allocated for it. Within those limits, memory grows with the bytes that arrive,
// not with the length that the reply announces. A simple string, error or number
// may have up to 64 KiB.
package resp
