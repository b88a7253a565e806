// Package kill reads the records that others keep of a process's end: the kernel,
// Kubernetes, Docker, systemd, the daemons that kill before the kernel does, and
// the process's own parent.
//
// Each gives one [recording.Exit] for each kill. Of an environment, only GOGC and
// GOMEMLIMIT are kept, since the rest may be secret.
package kill

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// maxRecords bounds the kills and containers of one passage.
	maxRecords = 200_000
	// maxMessage is in characters. It is above the longest reason that the kubelet gives.
	maxMessage = 300

	// killStatus is the exit status that stands for SIGKILL.
	killStatus = 128 + 9

	// No container starts under leastLimit. For no limit, cgroups show nearly 2^63 or 2^64.
	leastLimit = units.MiB
	noLimit    = 1024 * units.TiB
)

// found is the result of a passage, or nil if it had no exits.
func found(exits ...recording.Exit) (*recording.Recording, error) {
	if len(exits) == 0 {
		return nil, nil
	}
	if len(exits) > maxRecords {
		return nil, fmt.Errorf("more than %s kill records; cut the file down to the period in question",
			units.Count(maxRecords))
	}
	for i := range exits {
		exits[i].Message = safetext.Clip(strings.Join(strings.Fields(exits[i].Message), " "), maxMessage)
	}
	return &recording.Recording{Exits: exits}, nil
}

// number is 0 for what is none, as a PID is.
func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0
	}
	return n
}

func count(text string) *int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return nil
	}
	return &n
}

// size is nil for what is no number of these units, or is more than any machine has.
func size(text string, unit units.Bytes) *units.Bytes {
	n, err := strconv.ParseFloat(text, 64)
	if n *= float64(unit); err == nil && n >= 0 && n < float64(noLimit) {
		return new(units.Bytes(n))
	}
	return nil
}

// asLimit is nil for a size that cannot be a memory limit.
func asLimit(b *units.Bytes) *units.Bytes {
	if b == nil || *b < leastLimit || *b >= noLimit {
		return nil
	}
	return b
}

// cores is a quota of CPU time in each period, or nil if there is none.
func cores(quota, period float64) *float64 {
	const most = 1 << 16 // far above the kernel's limit on CPUs
	if n := quota / period; quota > 0 && n > 0 && n < most {
		return &n
	}
	return nil
}

// lived is nil unless both times are known. Runtimes write 1970 for a start that failed.
func lived(started, ended time.Time) *time.Duration {
	if started.Unix() <= 0 || ended.Before(started) {
		return nil
	}
	return new(ended.Sub(started))
}

// settingValue leaves out references, such as $(LIMIT)MiB, whose value the record lacks.
var settingValue = regexp.MustCompile(`^(off|-?\d{1,19}(B|[KMGT]iB)?)$`)

// setEnv keeps a variable if it is one of the collector's.
func setEnv(e *recording.Exit, name, value string) {
	if !settingValue.MatchString(value) {
		value = ""
	}
	switch name {
	case "GOGC":
		e.GOGC = value
	case "GOMEMLIMIT":
		e.GOMEMLIMIT = value
	}
}
