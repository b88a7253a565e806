//go:build deps

package deps

import (
	_ "github.com/google/pprof/profile"
	_ "github.com/spf13/cobra"
	_ "github.com/rogpeppe/go-internal/diff"
	_ "golang.org/x/exp/trace"
	_ "golang.org/x/perf/benchmath"
	_ "golang.org/x/term"
	_ "golang.org/x/tools/go/packages"
	_ "github.com/gctriage/gctriage/internal/units"
	_ "github.com/gomodule/redigo/redis"
	_ "github.com/mediocregopher/radix/v4"
	_ "github.com/redis/go-redis/v9"
	_ "github.com/chromedp/chromedp"
	_ "github.com/prometheus/client_golang/prometheus/promhttp"
	_ "github.com/prometheus/client_golang/prometheus/collectors"
	_ "github.com/prometheus/common/expfmt"
)
