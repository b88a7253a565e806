package latency_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/gctriage/gctriage/e2e/planted/slow"
)

// upstream serves for the length of the test, answers slowly to ?slow, and never to ?hung.
func upstream(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("slow") {
			time.Sleep(slow.Stall)
		} else if r.URL.Query().Has("hung") {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// send calls request at random times, whether or not earlier ones have ended, until the test ends.
func send(t *testing.T, perSecond float64, request func(ctx context.Context, n int)) {
	const most, inFlight = 20_000, 300
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		random, slots, due := rand.New(rand.NewPCG(1, 2)), make(chan bool, inFlight), time.Now()
		for n := 0; n < most && t.Context().Err() == nil; n++ {
			due = due.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
			time.Sleep(time.Until(due))
			slots <- true
			running.Go(func() { request(t.Context(), n); <-slots })
		}
	})
}

// extraEvery is how seldom a request is a long poll or a stream: often enough to be the tail, were it counted.
const extraEvery = 40

// clientFor makes requests to the planted servers. Half of those over HTTP have a body.
func clientFor(t *testing.T, protocol, address string) func(context.Context, int) {
	switch protocol {
	case "grpc", "grpc-workers":
		return grpcClient(t, address)
	case "lines", "tasks":
		return func(context.Context, int) {
			if conn, err := net.Dial("tcp", address); err == nil {
				_, _ = io.WriteString(conn, "work\n")
				_, _ = bufio.NewReader(conn).ReadString('\n')
				conn.Close()
			}
		}
	}
	base := "https://" + address
	if protocol == "http" {
		base = "http://" + address
	}
	do := httpClient(protocol == "h2")
	return func(ctx context.Context, n int) {
		switch n % extraEvery {
		case 1:
			do(ctx, base+"/poll", "")
		case 3:
			do(ctx, base+"/stream", "")
		default:
			do(ctx, base+"/work", strings.Repeat("x", n%2*100))
		}
	}
}

func httpClient(h2 bool) func(ctx context.Context, url, body string) {
	// The server's certificate is httptest's.
	transport := &http.Transport{MaxIdleConnsPerHost: 300, ForceAttemptHTTP2: h2,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	return func(ctx context.Context, url, body string) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
		if reply, err := transport.RoundTrip(request); err == nil {
			_, _ = io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
		}
	}
}

func grpcClient(t *testing.T, address string) func(context.Context, int) {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	client := health.NewHealthClient(conn)
	return func(ctx context.Context, n int) {
		if n%extraEvery != 1 {
			_, _ = client.Check(ctx, &health.HealthCheckRequest{})
		} else if stream, err := client.Watch(ctx, &health.HealthCheckRequest{}); err == nil {
			_, _ = stream.Recv()
		}
	}
}
