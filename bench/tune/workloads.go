//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A workload is a command of well under a second, so that a grid stays affordable.
type workload struct {
	name   string
	budget units.Bytes
	args   []string
	env    []string // of the baseline
	// url and requests are the load of a server.
	url      string
	requests int
}

// prepare builds gctriage and the inputs, if the directory lacks them.
func prepare(dir string) (workloads []workload, err error) {
	at := func(name string) string { return filepath.Join(dir, name) }
	goTool := func(args ...string) string {
		if err != nil {
			return ""
		}
		var out []byte
		if out, err = exec.Command("go", args...).Output(); err != nil {
			err = fmt.Errorf("go %s: %w", args[0], err)
		}
		return strings.TrimSpace(string(out))
	}
	write := func(name, content string) {
		if err == nil {
			err = os.WriteFile(at(name), []byte(content), 0o600)
		}
	}
	err = os.MkdirAll(at("site"), 0o700)
	if _, missing := os.Stat(at("importcfg")); missing != nil {
		// From the root module: this one lacks the command's requirements.
		module := goTool("list", "-m", "-f", "{{.Dir}}", "github.com/gctriage/gctriage")
		goTool("build", "-C", module, "-o", at("gctriage"), "./cmd/gctriage")
		write("importcfg", goTool("list", "-export", "-deps", "-f", "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}", compiled))
	}
	root, tools := goTool("env", "GOROOT"), goTool("env", "GOTOOLDIR")
	sources := strings.Split(goTool("list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, compiled), "\n")
	address := freeAddress()
	write("rules.yml", alertRules())
	write("site/index.html", page)
	write("Caddyfile", fmt.Sprintf(caddyfile, at("storage"), address, at("site")))
	self, selfErr := os.Executable()
	if err == nil {
		err = selfErr
	}
	compile := []string{filepath.Join(tools, "compile"), "-p", compiled, "-std", "-importcfg", at("importcfg"), "-o", at("package.a")}
	return []workload{
		{name: "gofmt", budget: 256 * units.MiB, args: []string{filepath.Join(root, "bin/gofmt"), "-l", filepath.Join(root, "src/net")}},
		// Unless GOGC is set, the compiler tunes itself. The budget is one that binds.
		{name: "compile", budget: 72 * units.MiB, env: []string{"GOGC=100"}, args: append(compile, sources...)},
		{name: "promtool", budget: 256 * units.MiB, args: []string{"promtool", "check", "rules", at("rules.yml")}},
		{
			name: "caddy", budget: 256 * units.MiB, url: "http://" + address + "/", requests: 1000,
			args: []string{"env", "XDG_CONFIG_HOME=" + dir, "caddy", "run", "--adapter", "caddyfile", "--config", at("Caddyfile")},
		},
		{name: nullMode, budget: 256 * units.MiB, args: []string{self, nullMode}},
	}, err
}

// compiled is the package that the compiler is timed on.
const compiled = "go/parser"

func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

const caddyfile = `{
	admin off
	storage file_system %s
}
http://%s {
	bind 127.0.0.1
	root * %s
	templates
	file_server
}
`

const page = `<title>{{.Host}}</title>
{{markdown "# Orders\n\nSome *emphasis*, a [link](/about) and a list:\n\n- one\n- two\n"}}
{{range $i := until 10}}<li>{{$i}}</li>{{end}}
`

func alertRules() string {
	var rules strings.Builder
	rules.WriteString("groups:\n- name: services\n  rules:\n")
	for i := range 1500 {
		fmt.Fprintf(&rules, `  - alert: Errors%d
    expr: sum by (job) (rate(errors_total{service="s%[1]d"}[5m])) / sum by (job) (rate(requests_total[5m])) > 0.05
    for: 10m
    labels: {severity: page}
    annotations: {summary: "{{ $labels.job }} fails {{ $value }} of its requests"}
`, i)
	}
	return rules.String()
}

const nullMode = "indifferent"

// indifferent makes garbage, so that the model promises a gain and collections
// do follow the setting. Then it spins until it has used an amount of CPU time
// that was drawn at random, which no setting can therefore affect.
func indifferent() {
	const usual, noise = 0.1, 0.05
	target := time.Duration(usual * math.Exp(noise*rand.NormFloat64()) * float64(time.Second))
	recent := make([][]byte, 16)
	for i := range 12_000 {
		recent[i%len(recent)] = make([]byte, 1024)
	}
	var used syscall.Rusage
	for syscall.Getrusage(syscall.RUSAGE_SELF, &used) == nil && time.Duration(used.Utime.Nano()+used.Stime.Nano()) < target {
		runtime.Gosched()
	}
}
