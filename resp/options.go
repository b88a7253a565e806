package resp

import "fmt"

// An Option configures a [Decoder].
type Option func(*config)

type config struct {
	maxLength, maxElements, maxDepth int
	keepPushes, allowNoFields        bool
}

var defaults = config{
	maxLength:   512 << 20, // Redis's own proto-max-bulk-len
	maxElements: 1 << 26,
	maxDepth:    64,
}

const (
	// maxLine bounds simple strings, errors and numbers, which announce no
	// length. Redis reads no longer line either.
	maxLine = 64 << 10
	// deepestLimit keeps recursion far from the limit of a goroutine's stack.
	deepestLimit = 10_000
)

// MaxLength limits each string to n bytes. The default is 512 MiB.
func MaxLength(n int) Option {
	return func(c *config) { c.maxLength = n }
}

// MaxElements limits each array or set to n elements, and each map to n keys
// and values together. The default is 67,108,864.
func MaxElements(n int) Option {
	return func(c *config) { c.maxElements = n }
}

// MaxDepth limits the nesting of arrays, sets, maps and attributes to n levels,
// at most 10,000. The default is 64.
func MaxDepth(n int) Option {
	return func(c *config) { c.maxDepth = n }
}

// KeepPushes decodes RESP3 push messages as arrays, for a connection that has
// subscribed. By default they are skipped, since messages such as invalidations
// answer no command.
func KeepPushes() Option {
	return func(c *config) { c.keepPushes = true }
}

// AllowNoFields decodes a reply that names none of a struct's fields as the zero
// struct. Use it with RESP2, if your hashes may hold only other fields.
//
// By default such a reply is a [FieldError] if it is an array or set, because it
// is more likely values without names, as HMGET gives. (A value that equals a
// field's name cannot be told from that name.) A RESP3 map is surely a hash, so it
// is an error only if the struct has fields and none of them can be decoded into.
// An empty reply, or struct{} as the destination, never gives this error.
func AllowNoFields() Option {
	return func(c *config) { c.allowNoFields = true }
}

func newConfig(options []Option) (config, error) {
	c := defaults
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	switch {
	case c.maxLength < 1:
		return c, fmt.Errorf("MaxLength is %d; it must be positive", c.maxLength)
	case c.maxElements < 1:
		return c, fmt.Errorf("MaxElements is %d; it must be positive", c.maxElements)
	case c.maxDepth < 1 || c.maxDepth > deepestLimit:
		return c, fmt.Errorf("MaxDepth is %d; it must be from 1 to %d", c.maxDepth, deepestLimit)
	}
	return c, nil
}
