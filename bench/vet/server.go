package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const requests = 1000

// server fixes a small wasteful server, guided by a profile of it.
func (b bench) server() error {
	dir := filepath.Join(b.dir, "lab")
	if err := os.CopyFS(dir, os.DirFS("../internal/command/vet/testdata/lab")); err != nil {
		return err
	}
	before, answersBefore, err := serve(dir)
	if err != nil {
		return err
	}
	if _, err := b.vet(dir, "--profile", "allocs.pb.gz", "--fix"); err != nil {
		return err
	}
	after, answersAfter, err := serve(dir)
	if err != nil {
		return err
	}
	fmt.Printf("bytes per request: %.0f before, %.0f after, %.0f%% less\n", before, after, 100*(1-after/before))
	if !bytes.Equal(answersBefore, answersAfter) {
		return errors.New("the answers differ")
	}
	fmt.Println("the answers are the same")
	return nil
}

// serve builds and loads the server, and returns its answers to several queries.
func serve(dir string) (perRequest float64, answers []byte, err error) {
	binary := filepath.Join(dir, "server")
	if _, err := output(dir, "go", "build", "-o", binary, "."); err != nil {
		return 0, nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, nil, err
	}
	listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	cmd := exec.Command(binary, port)
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()

	c := client{base: "http://" + listener.Addr().String()}
	c.await()
	for _, query := range []string{"", "q=", "q=topic", "q=TOPIC+t", "q=absent", "q=%C4%B0", "q=a&q=b", "q=%zz"} {
		answers = fmt.Appendf(answers, "%q\n", c.get("/?"+query))
	}
	start := c.allocated()
	for range requests {
		c.get("/?q=topic")
	}
	return (c.allocated() - start) / requests, answers, c.err
}

// A client keeps its first error, and then does nothing.
type client struct {
	base string
	err  error
}

func (c *client) await() {
	for range 100 {
		c.err = nil
		if c.get("/v"); c.err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *client) get(path string) (body []byte) {
	if c.err != nil {
		return nil
	}
	reply, err := http.Get(c.base + path)
	if c.err = err; err == nil {
		defer reply.Body.Close()
		body, c.err = io.ReadAll(reply.Body)
	}
	return body
}

func (c *client) allocated() float64 {
	var vars struct{ Memstats struct{ TotalAlloc float64 } }
	if body := c.get("/debug/vars"); c.err == nil {
		c.err = json.Unmarshal(body, &vars)
	}
	return vars.Memstats.TotalAlloc
}
