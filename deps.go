//go:build deps

package deps

import (
	_ "github.com/google/pprof/profile"
	_ "github.com/rogpeppe/go-internal/testscript"
	_ "github.com/rogpeppe/go-internal/diff"
	_ "github.com/spf13/cobra"
	_ "github.com/spf13/pflag"
	_ "golang.org/x/exp/trace"
	_ "golang.org/x/perf/benchmath"
	_ "golang.org/x/sys/unix"
	_ "golang.org/x/term"
	_ "golang.org/x/tools/go/analysis/analysistest"
	_ "golang.org/x/tools/go/analysis/unitchecker"
	_ "golang.org/x/tools/go/analysis/passes/modernize"
	_ "golang.org/x/tools/go/packages"
	_ "golang.org/x/tools/imports"
	_ "pgregory.net/rapid"
)
