//go:build !linux

package child

import (
	"os"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A sampler has nothing to read on a system without /proc.
type sampler struct{}

func newSampler(exchange, bool) *sampler { return &sampler{} }

func (*sampler) sample(*family, int) (rss units.Bytes, next time.Duration) { return 0, time.Hour }

func (*sampler) subject() int { return 0 }

func (*sampler) finish(*record, *os.File) {}

func cpuBelow(int) (time.Duration, bool) { return 0, false }

func stderrPipe() (output, input *os.File, err error) { return os.Pipe() }
