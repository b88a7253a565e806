//go:build unix

// Package cost gathers the CPU time and peak RSS of a program's runs.
package cost

import (
	"os"
	"runtime"
	"slices"
	"syscall"
)

// Runs are those of one program.
type Runs struct{ cpu, rss []float64 }

// Add takes a run that has ended, or returns its error.
func (r *Runs) Add(state *os.ProcessState, err error) error {
	if err != nil {
		return err
	}
	rss := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		rss *= 1024
	}
	r.cpu, r.rss = append(r.cpu, (state.UserTime()+state.SystemTime()).Seconds()), append(r.rss, rss)
	return nil
}

// CPU is the median of user and system time, in seconds.
func (r *Runs) CPU() float64 { return median(r.cpu) }

// RSS is the median of the peaks, in bytes.
func (r *Runs) RSS() float64 { return median(r.rss) }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
