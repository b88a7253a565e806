package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/gctriage/gctriage/internal/capture/endpoint"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

// httpFlags say how to reach a server.
type httpFlags struct {
	config  httpclient.Config
	timeout time.Duration
}

func (f *httpFlags) register(cmd *cobra.Command, timeout time.Duration) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.config.Headers, "header", "H", nil, "send this `header` to a URL, as 'Name: value' or @FILE; repeatable")
	flags.StringVar(&f.config.BearerTokenFile, "bearer-token-file", "", "authenticate with the token in this `file`")
	flags.StringVar(&f.config.BasicAuth, "basic-auth", "", "authenticate as `user:password`")
	flags.StringVar(&f.config.CAFile, "ca-file", "", "also trust the certificate authorities in this PEM `file`")
	flags.StringVar(&f.config.CertFile, "cert-file", "", "present the client certificate in this PEM `file`")
	flags.StringVar(&f.config.KeyFile, "key-file", "", "the PEM `file` with the client certificate's key")
	flags.DurationVar(&f.timeout, "http-timeout", timeout, "stop waiting for a reply after this long")
}

func (f *httpFlags) check() error {
	if f.timeout <= 0 {
		return fmt.Errorf("--http-timeout must be positive, such as 30s; got %v", f.timeout)
	}
	return nil
}

// endpointFlags say how to observe a URL.
type endpointFlags struct {
	http                 httpFlags
	metricsURL, pprofURL string
	duration             time.Duration
	forceGC              bool
	// durationGiven lets a URL's own ?seconds= stand in for the default.
	durationGiven func() bool
}

// maxObservation is far beyond any wait at a terminal.
const maxObservation = 24 * time.Hour

// register adds the flags of a capture.
func (f *endpointFlags) register(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.duration, "duration", endpoint.DefaultDuration, "how long to observe a URL or a process")
	cmd.Flags().BoolVar(&f.forceGC, "force-gc", false, "force a collection before each heap profile of a URL, so that it is fresh")
	f.durationGiven = func() bool { return cmd.Flags().Changed("duration") }
	f.registerAccess(cmd)
}

// registerAccess adds only the flags that find and reach a service.
func (f *endpointFlags) registerAccess(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.metricsURL, "metrics-url", "", "where the service's metrics are, if elsewhere: a `URL`, port or path")
	cmd.Flags().StringVar(&f.pprofURL, "pprof-url", "", "where the service's /debug/pprof is, if elsewhere: a `URL`, port or path")
	f.http.register(cmd, endpoint.DefaultTimeout)
}

func (f *endpointFlags) options(target string) (endpoint.Options, error) {
	options := endpoint.Options{
		URL: target, MetricsURL: f.metricsURL, PprofURL: f.pprofURL,
		HTTP: f.http.config, Timeout: f.http.timeout, ForceGC: f.forceGC,
	}
	if f.durationGiven != nil && f.durationGiven() {
		if f.duration <= 0 || f.duration > maxObservation {
			return options, fmt.Errorf("--duration must be positive and at most 24h, such as 30s; got %v", f.duration)
		}
		options.Duration = f.duration
	}
	return options, f.http.check()
}

var (
	urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)
	hostPort  = regexp.MustCompile(`^([^/\s]+@)?([\w.-]*|\[[\w:.%]+\]):\d+([/?].*)?$`)
)

// isEndpoint reports whether an argument is a URL, or a host:port that is no
// existing file.
func isEndpoint(arg string) bool {
	if urlScheme.MatchString(arg) {
		return true
	}
	_, err := os.Stat(arg)
	return err != nil && hostPort.MatchString(arg)
}

// captureEndpoint observes a URL. Ctrl-C ends the window early.
func (a *app) captureEndpoint(ctx context.Context, target string, flags *endpointFlags) (evidence.Set, error) {
	options, err := flags.options(target)
	if err != nil {
		return evidence.Set{}, err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	line := a.newProgress()
	defer line.clear()
	options.Progress = line.show
	return endpoint.Capture(ctx, options)
}
