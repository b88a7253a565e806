package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gctriage/gctriage/internal/command/analyze"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// A Server shows a Watcher's page.
type Server struct {
	// URL is where the page is. Exposed says that other machines may reach it.
	URL     string
	Exposed bool

	listener net.Listener
	server   *http.Server
	// name is the host that the user asked to listen on.
	name    string
	watcher *Watcher
	// asked is when the page was last asked for, in Unix milliseconds, and
	// sawEnd is closed once one has been told that the watch is over.
	asked   atomic.Int64
	sawEnd  chan struct{}
	endOnce sync.Once

	// drawing lets one page be drawn at a time, however many tabs are open.
	drawing sync.Mutex
	grid    cachedGrid
}

// Listen takes an address: host:port, or a port alone for loopback.
func Listen(address string) (*Server, error) {
	if _, err := strconv.ParseUint(address, 10, 16); err == nil {
		address = "127.0.0.1:" + address
	}
	name, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s is not an address; write it like 127.0.0.1:7070, or give a port alone",
			address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --listen, or leave it out for a free port", err)
	}
	bound := *listener.Addr().(*net.TCPAddr)
	s := &Server{Exposed: !bound.IP.IsLoopback(), listener: listener, name: name, sawEnd: make(chan struct{})}
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	s.URL = "http://" + bound.String() + "/"
	return s, nil
}

// Serve starts to answer, and returns at once.
func (s *Server) Serve(w *Watcher) {
	s.watcher = w
	s.server = &http.Server{
		Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = s.server.Serve(s.listener) }() // it ends when the listener is closed
}

// Close stops serving, once a page that is open has learnt that the watch is over.
func (s *Server) Close() {
	if s.server == nil {
		s.listener.Close()
		return
	}
	s.watcher.mu.Lock()
	s.watcher.state = Finished
	s.watcher.mu.Unlock()
	const nextRequest = 1500 * time.Millisecond
	select {
	case <-s.sawEnd:
	case <-time.After(nextRequest - time.Since(time.UnixMilli(s.asked.Load()))):
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.server.Close()
	}
}

// handler serves the page and its downloads, to this machine's browser alone unless
// the user chose otherwise.
func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.page)
	mux.HandleFunc("GET /bundle.zip", s.bundle)
	mux.HandleFunc("GET /report.html", s.report("text/html; charset=utf-8", analyze.WritePage))
	mux.HandleFunc("GET /report.json", s.report("application/json", func(w io.Writer, r report.Report) error {
		return json.NewEncoder(w).Encode(r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		if !s.answersTo(r.Host) {
			http.Error(w, "gctriage watch does not accept this host name; use its IP address, or give the "+
				"name to --listen", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// answersTo refuses names that another site's DNS could point here, and so read
// the page from the user's browser. Any port will do, as behind a tunnel.
func (s *Server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.IsLoopback() || s.Exposed
	}
	return strings.EqualFold(host, "localhost") || host != "" && strings.EqualFold(host, s.name)
}

// page draws the newest process, or the one that ?process= names.
func (s *Server) page(w http.ResponseWriter, r *http.Request) {
	s.asked.Store(time.Now().UnixMilli())
	id, _ := strconv.Atoi(r.URL.Query().Get("process")) // anything else means the newest
	var view Snapshot
	s.send(w, "text/html; charset=utf-8", func(to io.Writer) error {
		if view = s.watcher.view(id); view.Shown != nil {
			view.WhatIf = s.grid.of(view.Shown)
		}
		return view.Write(to)
	})
	if view.State == Finished {
		s.endOnce.Do(func() { close(s.sawEnd) })
	}
}

func (s *Server) report(contentType string, write func(io.Writer, report.Report) error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		r, err := s.watcher.Report()
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		s.send(w, contentType, func(to io.Writer) error { return write(to, r) })
	}
}

func (s *Server) bundle(w http.ResponseWriter, _ *http.Request) {
	set := s.watcher.Evidence()
	if len(set.Items) == 0 {
		http.Error(w, "nothing has been recorded yet; try again after the first collection",
			http.StatusServiceUnavailable)
		return
	}
	name := "gctriage-" + time.Now().Format("20060102-150405") + ".zip"
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	s.send(w, "application/zip", func(to io.Writer) error { return bundle.Write(to, set) })
}

// send makes the whole reply first, so that a slow client holds up no other.
func (s *Server) send(w http.ResponseWriter, contentType string, fill func(io.Writer) error) {
	var body bytes.Buffer
	s.drawing.Lock()
	err := fill(&body)
	s.drawing.Unlock()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = body.WriteTo(w) // a client that has gone needs no answer
}
