//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

const clients, longestRecording = 16, 2 * time.Minute

// record traces a JSON server and its clients on loopback until the file has
// the size.
func record(path string, size int64) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	server := httptest.NewServer(http.HandlerFunc(serve))
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	if err := trace.Start(out); err != nil {
		return err
	}
	defer trace.Stop()

	deadline := time.Now().Add(longestRecording)
	failures := make([]error, clients)
	var running sync.WaitGroup
	for i := range clients {
		running.Go(func() {
			for failures[i] == nil {
				if info, err := out.Stat(); err != nil || info.Size() >= size {
					failures[i] = err
					return
				}
				if failures[i] = request(client, server.URL, 100); time.Now().After(deadline) {
					failures[i] = errors.New("the trace grew too slowly; ask for a smaller one")
				}
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}

func serve(w http.ResponseWriter, _ *http.Request) {
	fields := map[string]string{}
	for i := range 10 {
		fields["field"+strconv.Itoa(i)] = strconv.Itoa(i * 1000)
	}
	_ = json.NewEncoder(w).Encode(fields) // the client reports a failed reply
}

func request(client *http.Client, url string, times int) error {
	for range times {
		reply, err := client.Get(url)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, reply.Body)
		if err = errors.Join(err, reply.Body.Close()); err != nil {
			return err
		}
	}
	return nil
}
