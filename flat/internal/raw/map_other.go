//go:build !unix && !windows

package raw

import "errors"

// CanMap says whether Map works on this system.
const CanMap = false

// Map always fails here.
func Map(int) ([]byte, error) { return nil, errors.ErrUnsupported }

// Unmap always fails here.
func Unmap([]byte) error { return errors.ErrUnsupported }
