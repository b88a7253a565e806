//go:build !amd64 && !arm64

package raw

// CanPrefetch says whether Prefetch does anything on this processor.
const CanPrefetch = false

// Prefetch does nothing here.
func Prefetch([]byte) {}
