package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/sys/smallfile"
)

const (
	fileVersion = 1
	// maxFileSize is a thousand times a budget with every key.
	maxFileSize = units.MiB
	fileShape   = `{"version": 1, "max": {"pause_max_seconds": "5ms"}}`
)

// file is the stored form. Later versions must keep reading this one.
type file struct {
	Version int                        `json:"version"`
	Max     map[string]json.RawMessage `json:"max"`
	Min     map[string]json.RawMessage `json:"min"`
	FailOn  rules.Severity             `json:"fail_on"`
}

// Load reads a budget file.
func Load(path string) (Budget, error) {
	data, err := smallfile.Text(path, maxFileSize)
	if err != nil {
		return Budget{}, fmt.Errorf("%w; check the path after --budget", err)
	}
	b, err := parseFile(data)
	if err != nil {
		return Budget{}, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

// parseFile refuses unknown keys: a misspelt limit would otherwise guard nothing.
func parseFile(data []byte) (b Budget, err error) {
	// The version comes first, since a newer one may hold keys unknown here.
	var f file
	syntaxErr := json.Unmarshal(data, &f)
	if f.Version > fileVersion {
		return b, fmt.Errorf("budget format version %d is newer than this gctriage reads; upgrade gctriage", f.Version)
	}
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err = syntaxErr; err == nil {
		err = strict.Decode(&f)
	}
	if err != nil {
		return b, fmt.Errorf("not a budget (%w); write it like %s", err, fileShape)
	}
	if b.FailOn = f.FailOn; b.FailOn != "" && !slices.Contains(rules.Severities, b.FailOn) {
		return b, fmt.Errorf("%.60q is not a severity; choose info, warning or critical", b.FailOn)
	}
	for _, side := range []struct {
		bound  Bound
		values map[string]json.RawMessage
	}{{Max, f.Max}, {Min, f.Min}} {
		for _, key := range slices.Sorted(maps.Keys(side.values)) {
			var text string
			if json.Unmarshal(side.values[key], &text) != nil {
				text = string(side.values[key]) // a plain number
			}
			limit, err := ParseLimit(side.bound, key, text)
			if err != nil {
				return b, err
			}
			b.Add(limit)
		}
	}
	return b, nil
}
