//go:build linux

package main

/*
#include <pthread.h>
#include <unistd.h>

static void *rest(void *unused) { for (;;) pause(); }

// Go knows nothing of the new thread.
static void restTwice(void) {
	pthread_t thread;
	pthread_create(&thread, 0, rest, 0);
	rest(0);
}
*/
import "C"

import "runtime"

func init() {
	plantInC = func() {
		plant("goroutine", "main.callC", "", func() {
			started := make(chan struct{})
			go callC(started)
			<-started
		})
	}
}

//go:noinline
func callC(started chan struct{}) {
	held := newJob(10 << 20)
	close(started)
	C.restTwice()
	runtime.KeepAlive(held)
}
