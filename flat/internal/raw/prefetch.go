//go:build amd64 || arm64

package raw

// CanPrefetch says whether Prefetch does anything on this processor.
const CanPrefetch = true

// Prefetch starts to bring b into the processor's cache. It neither waits nor
// reads, so b may be changing, or even have been unmapped.
//
//go:noescape
func Prefetch(b []byte)
