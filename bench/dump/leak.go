//go:build unix

package main

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func send(c chan int) { c <- 1 }

func await(reply, done chan int) {
	select {
	case <-reply:
	case <-done:
	}
}

func lock(mu *sync.Mutex) {
	mu.Lock()
	defer mu.Unlock()
}

// leak parks goroutines in three places. It prints their stacks to stdout, and then ends by SIGQUIT.
func leak(goroutines int) error {
	unread, unwritten := make(chan int), make(chan int)
	var held sync.Mutex
	held.Lock()
	defer held.Unlock()
	for i := range goroutines {
		switch i % 3 {
		case 0:
			go send(unread)
		case 1:
			go await(unwritten, nil)
		default:
			go lock(&held)
		}
	}
	time.Sleep(time.Second)
	// The profile with debug=2 is this text, cut at 64 MiB.
	const bytesEach = 1000
	text := make([]byte, bytesEach*(goroutines+1))
	if _, err := os.Stdout.Write(text[:runtime.Stack(text, true)]); err != nil {
		return err
	}
	if err := syscall.Kill(os.Getpid(), syscall.SIGQUIT); err != nil {
		return err
	}
	time.Sleep(time.Hour)
	return errors.New("SIGQUIT did not end the program")
}
