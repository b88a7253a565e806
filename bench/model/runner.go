package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/load"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// A run is stopped after its load's length and this much more.
	patience = 2 * time.Minute
	// connections bounds a server's, so that a stall does not change its live heap.
	connections = 4
)

// A runner runs programs that have been prepared.
type runner struct{ cache, goroot, self string }

// A capture is what one run left.
type capture struct {
	log   []byte
	usage recording.Usage
}

// run runs a program once. It starts from child's small monitor, since ru_maxrss
// begins at the peak of the parent.
func (r *runner) run(ctx context.Context, p program, setting gc.Setting) (capture, error) {
	data, err := os.MkdirTemp("", "model")
	if err != nil {
		return capture{}, err
	}
	defer os.RemoveAll(data)
	variables, allowed := map[string]string{"SELF": r.self, "GOROOT": r.goroot, "DATA": data}, patience
	if p.load != nil {
		if variables["PORT"], err = freePort(); err != nil {
			return capture{}, err
		}
		config := fmt.Appendf(nil, prometheusConfig, variables["PORT"])
		if err := writeFile(filepath.Join(data, "prometheus.yml"), config); err != nil {
			return capture{}, err
		}
		allowed += time.Duration(p.load.seconds) * time.Second
	}
	var stderr bytes.Buffer
	command := child.Command{Args: strings.Fields(p.command), Stderr: &stderr}
	for i, arg := range command.Args {
		command.Args[i] = os.Expand(arg, func(name string) string { return variables[name] })
	}
	if p.install != "" {
		command.Args[0] = r.built(p)
	}
	command.Env = append(setting.Env(), "PORT="+variables["PORT"],
		"XDG_CONFIG_HOME="+data, "XDG_DATA_HOME="+data, "GOPROXY=off")

	ctx, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	process, err := child.Start(ctx, command)
	if err != nil {
		return capture{}, err
	}
	var loadErr error
	if p.load != nil {
		loadErr = p.load.send(ctx, "http://127.0.0.1:"+variables["PORT"])
		process.Stop()
	}
	result, err := process.Wait()
	if err != nil {
		return capture{}, err
	}
	defer result.Close()
	if err := cmp.Or(result.Err(), loadErr, ctx.Err(), result.Unseen()); err != nil {
		const shown = 1000
		return capture{}, fmt.Errorf("%s under %v: %w\n%s", p.name, setting, err, stderr.Bytes()[max(0, stderr.Len()-shown):])
	}
	return captureOf(result.Programs[0])
}

func captureOf(p child.Program) (capture, error) {
	c := capture{usage: p.Usage}
	if p.Usage.PeakRSS == nil {
		return c, errors.New(p.Name + ": its RSS could not be measured")
	}
	if p.Log == nil {
		return c, nil
	}
	lines, err := p.Log.Open()
	if err != nil {
		return c, err
	}
	defer lines.Close()
	c.log, err = io.ReadAll(lines)
	return c, err
}

func (t *traffic) send(ctx context.Context, server string) (err error) {
	spec := load.Spec{URL: server + t.path, Rate: float64(t.rate), Concurrency: connections}
	if t.body != "" {
		spec.Header = http.Header{"Content-Type": {"application/json"}}
		if spec.Body, err = os.ReadFile(t.body); err != nil {
			return err
		}
	}
	driver, err := load.New(spec)
	if err != nil {
		return err
	}
	defer driver.Close()
	if err := load.WaitReady(ctx, server+t.ready); err != nil {
		return err
	}
	return driver.Send(ctx, t.rate*t.seconds).FirstError
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
