// Package usage stores what the operating system saw of a child process, so
// that a bundle can keep it beside the GC log.
package usage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// version rises only when a key changes its meaning. Readers pass over keys
// that they do not know.
const version = 1

const maxSize = 1 << 20

type document struct {
	Version        int          `json:"gctriage_usage"`
	Wall           int64        `json:"wall_nanoseconds"`
	CPU            int64        `json:"cpu_nanoseconds"`
	PeakRSS        *units.Bytes `json:"peak_rss_bytes"`
	FileRSS        *units.Bytes `json:"file_rss_bytes"`
	WaitShare      *float64     `json:"wait_share"`
	ThrottledShare *float64     `json:"throttled_share"`
	CPUQuota       *float64     `json:"cpu_quota_cores"`
	MemoryBudget   *units.Bytes `json:"memory_budget_bytes"`
	GoVersion      string       `json:"go_version,omitempty"`
	GOGC           string       `json:"gogc,omitempty"`
	GOMEMLIMIT     string       `json:"gomemlimit,omitempty"`
	Traced         bool         `json:"traced"`
}

var opening = regexp.MustCompile(`^\s*\{\s*"gctriage_usage"\s*:`)

// Sniff reports whether a file that begins with head is a usage record.
func Sniff(head []byte) bool { return opening.Match(head) }

// Encode gives the stored form of u.
func Encode(u *recording.Usage) ([]byte, error) {
	data, err := json.Marshal(document{
		Version: version, Wall: int64(u.Wall), CPU: int64(u.CPU), PeakRSS: u.PeakRSS, FileRSS: u.FileRSS,
		WaitShare: u.WaitShare, ThrottledShare: u.ThrottledShare, CPUQuota: u.CPUQuota, MemoryBudget: u.MemoryBudget,
		GoVersion: u.GoVersion, GOGC: u.GOGC, GOMEMLIMIT: u.GOMEMLIMIT, Traced: u.Traced,
	})
	return append(data, '\n'), err
}

// Read decodes a usage record.
func Read(r io.Reader) (*recording.Usage, error) {
	var d document
	if err := json.NewDecoder(io.LimitReader(r, maxSize)).Decode(&d); err != nil {
		return nil, fmt.Errorf("damaged usage record (%w); capture the command again", err)
	}
	if d.Version > version {
		return nil, fmt.Errorf("usage record of version %d; read it with a newer gctriage", d.Version)
	}
	if !d.possible() {
		return nil, errors.New("usage record with impossible figures; capture the command again")
	}
	return &recording.Usage{
		Wall: time.Duration(d.Wall), CPU: time.Duration(d.CPU), PeakRSS: d.PeakRSS, FileRSS: d.FileRSS,
		WaitShare: d.WaitShare, ThrottledShare: d.ThrottledShare, CPUQuota: d.CPUQuota, MemoryBudget: d.MemoryBudget,
		GoVersion: d.GoVersion, GOGC: d.GOGC, GOMEMLIMIT: d.GOMEMLIMIT, Traced: d.Traced,
	}, nil
}

func (d *document) possible() bool {
	size := func(b *units.Bytes) bool { return b == nil || *b >= 0 }
	share := func(s *float64) bool { return s == nil || (*s >= 0 && *s <= 1) }
	return d.Version >= 1 && d.Wall > 0 && d.CPU >= 0 &&
		size(d.PeakRSS) && size(d.FileRSS) && size(d.MemoryBudget) &&
		share(d.WaitShare) && share(d.ThrottledShare) && (d.CPUQuota == nil || *d.CPUQuota > 0)
}
