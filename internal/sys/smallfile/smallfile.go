// Package smallfile reads the files that flags name, up to a limit: a wrong path
// may lead to something huge or endless.
package smallfile

import (
	"fmt"
	"io"
	"os"

	"github.com/gctriage/gctriage/internal/base/units"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read gives a file's bytes.
func Read(path string, limit units.Bytes) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if units.Bytes(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %v", path, limit)
	}
	return data, err
}

// Text gives a file as UTF-8, however an editor on Windows saved it.
func Text(path string, limit units.Bytes) ([]byte, error) {
	data, err := Read(path, limit)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}
