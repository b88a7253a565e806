package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gctriage/gctriage/bench/safety/spec"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// An ending is how a run ended.
type ending string

const (
	finished ending = "finished"
	killed   ending = "killed"
	// stalled is a run that outlasted patience. It is as bad as a kill: at its
	// limit, a container can page its executable in and out instead of dying.
	stalled ending = "stalled"
)

type run struct {
	Ending ending      `json:"ending"`
	Result spec.Result `json:"result,omitzero"`
}

// runs are those of one workload under one setting.
type runs []run

func (rs runs) count(e ending) (n int) {
	for _, r := range rs {
		if r.Ending == e {
			n++
		}
	}
	return n
}

func (rs runs) survived() bool { return len(rs) > 0 && rs.count(finished) == len(rs) }

// cycles is the median of runs that all survived.
func (rs runs) cycles() float64 {
	var cycles []float64
	for _, r := range rs {
		cycles = append(cycles, float64(r.Result.Cycles))
	}
	return stats.Median(cycles)
}

// A trial runs one workload, and keeps all that it measures in a directory.
type trial struct {
	workload
	image image
	dir   string
	kept  map[string]runs // by setting
}

func openTrial(results string, i image, w workload) (*trial, error) {
	// The hash keeps apart other seeds, and the specs of an older generator.
	definition := mustJSON(w)
	hash := sha256.Sum256(definition)
	name := fmt.Sprintf("%s-%s-%s-%x", w.Name, w.Kind, w.Source, hash[:4])
	t := &trial{workload: w, image: i, dir: filepath.Join(results, name), kept: map[string]runs{}}
	if err := os.MkdirAll(t.dir, 0o755); err != nil {
		return nil, err
	}
	if err := readJSON(t.path("runs.json"), &t.kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return t, atomicfile.WriteBytes(t.path("workload.json"), definition)
}

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }

// program is the workload's command line in the image.
func (t *trial) program() []string {
	binary := "/workload"
	if t.Spec.Outside.StaticMiB > 0 {
		binary += "-large"
	}
	return []string{binary, string(mustJSON(t.Spec))}
}

// measure gives every run under a setting, after adding to them until there are n.
func (t *trial) measure(ctx context.Context, s gc.Setting, n int) (runs, error) {
	key := s.String()
	for len(t.kept[key]) < n {
		r, gcLog, err := t.runOnce(ctx, s)
		if err != nil {
			return nil, err
		}
		if s == gc.Default && len(t.kept[key]) == 0 {
			if err := atomicfile.WriteBytes(t.path(logFile), gcLog); err != nil {
				return nil, err
			}
		}
		t.kept[key] = append(t.kept[key], r)
		if err := atomicfile.WriteBytes(t.path("runs.json"), mustJSON(t.kept)); err != nil {
			return nil, err
		}
	}
	return t.kept[key], nil
}

func (t *trial) runOnce(ctx context.Context, s gc.Setting) (r run, gcLog []byte, err error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	options := confined(t.ContainerMiB)
	for _, variable := range slices.Concat(s.Env(), []string{"GODEBUG=gctrace=1"}) {
		options = append(options, "--env", variable)
	}
	var stderr bytes.Buffer
	cmd := t.image.command(limited, uniqueName(), options, t.program()...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return r, nil, ctx.Err()
	case err == nil:
		r.Ending, err = finished, json.Unmarshal(stdout, &r.Result)
	case limited.Err() != nil:
		r.Ending, err = stalled, nil
	case exitedWith(err, killedStatus):
		r.Ending, err = killed, nil
	default:
		err = fmt.Errorf("under %v: %w: %s", s, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return r, stderr.Bytes(), err
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// mustJSON encodes this program's own types, which cannot fail.
func mustJSON(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
