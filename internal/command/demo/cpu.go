package demo

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/capture/child"
)

const (
	sampleInterval = 100 * time.Millisecond
	fromSamples    = "the process's CPU time"
)

type cpuSample struct {
	at   time.Time
	used time.Duration
}

// sampleCPU reads a process's CPU time until stop is called.
func sampleCPU(p *child.Process) (stop func() []cpuSample) {
	done, result := make(chan struct{}), make(chan []cpuSample)
	go func() {
		var samples []cpuSample
		read := func() {
			if used, ok := p.CPU(); ok {
				samples = append(samples, cpuSample{time.Now(), used})
			}
		}
		ticker := time.NewTicker(sampleInterval)
		defer ticker.Stop()
		for read(); ; read() {
			select {
			case <-ticker.C:
			case <-done:
				read()
				result <- samples
				return
			}
		}
	}()
	return func() []cpuSample { close(done); return <-result }
}

// capacityShare is the CPU used between two samples ÷ (wall time × processors).
func capacityShare(from, to cpuSample) float64 {
	return (to.used - from.used).Seconds() / to.at.Sub(from.at).Seconds() / procs
}

func (s *Stage) usedCPU() *quantity.Quantity {
	if len(s.cpu) < 2 {
		return nil
	}
	return measured((s.cpu[len(s.cpu)-1].used - s.cpu[0].used).Seconds(), fromSamples)
}

func (s *Stage) meanCPU() *quantity.Quantity {
	if len(s.cpu) < 2 {
		return nil
	}
	return measured(capacityShare(s.cpu[0], s.cpu[len(s.cpu)-1]), fromSamples)
}

// peakCPU is the share of capacity used in the busiest second.
func (s *Stage) peakCPU() (peak *quantity.Quantity) {
	const apart = int(time.Second / sampleInterval)
	for i := apart; i < len(s.cpu); i++ {
		if share := capacityShare(s.cpu[i-apart], s.cpu[i]); peak == nil || share > peak.Value {
			peak = measured(share, fromSamples)
		}
	}
	return peak
}
