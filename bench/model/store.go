package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// A run has PROGRAM/NAME with these endings, and an entry in the truth file.
const (
	logFile   = ".log"
	usageFile = ".usage.json"
	truthFile = "truth.json"
)

// A truth is what one run measured.
type truth struct {
	Go      string       `json:"go"`
	GOGC    int          `json:"gogc"`
	Limit   *units.Bytes `json:"gomemlimit_bytes"`
	Cycles  float64      `json:"cycles"`
	MarkCPU float64      `json:"gc_cpu_ms"`
	RSS     float64      `json:"max_rss_bytes"`
	CPU     float64      `json:"cpu_s"`
	Wall    float64      `json:"wall_s"`
}

func (t truth) setting() gc.Setting {
	if t.Limit == nil {
		return gc.Setting{GOGC: t.GOGC, Limit: gc.NoLimit}
	}
	return gc.Setting{GOGC: t.GOGC, Limit: *t.Limit}
}

// A store is a directory of runs. Its methods may be called concurrently.
type store struct {
	dir  string
	mu   sync.Mutex
	runs map[string]map[string]truth // by program, then name
}

func openStore(dir string) (*store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &store{dir: dir, runs: map[string]map[string]truth{}}
	data, err := os.ReadFile(filepath.Join(dir, truthFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	return s, json.Unmarshal(data, &s.runs)
}

func (s *store) path(program, name, ending string) string {
	return filepath.Join(s.dir, program, name+ending)
}

func (s *store) has(program, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.runs[program][name]
	return ok
}

// add writes the truth file last, so that a run which is cut short is made again.
func (s *store) add(ctx context.Context, program, name string, setting gc.Setting, c capture) error {
	usage, err := json.Marshal(c.usage)
	if err != nil {
		return err
	}
	err = errors.Join(writeFile(s.path(program, name, logFile), c.log), writeFile(s.path(program, name, usageFile), usage))
	if err != nil {
		return err
	}
	t := truth{
		Go: c.usage.GoVersion, GOGC: setting.GOGC,
		RSS: float64(*c.usage.PeakRSS), CPU: c.usage.CPU.Seconds(), Wall: c.usage.Wall.Seconds(),
	}
	if setting.Limit != gc.NoLimit {
		t.Limit = &setting.Limit
	}
	if len(c.log) > 0 {
		logged, err := s.summarize(ctx, program, name, logFile)
		if err != nil {
			return err
		}
		for _, cycle := range logged.Timeline.Cycles {
			t.Cycles, t.MarkCPU = float64(cycle.Number), t.MarkCPU+1e3*cycle.MarkCPU().Seconds()
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs[program] == nil {
		s.runs[program] = map[string]truth{}
	}
	s.runs[program][name] = t
	all, err := json.MarshalIndent(s.runs, "", " ")
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(s.dir, truthFile), all)
}

// summarize reads those of a run's files that have the endings.
func (s *store) summarize(ctx context.Context, program, name string, endings ...string) (*summary.Summary, error) {
	set := evidence.Set{Name: program}
	for _, ending := range endings {
		set.Items = append(set.Items, evidence.File(s.path(program, name, ending)))
	}
	recordings, err := source.Read(ctx, set)
	if err != nil {
		return nil, err
	}
	return summary.Build(recordings[0], summary.Options{})
}
