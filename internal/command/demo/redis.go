package demo

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gctriage/gctriage/internal/command/demo/service"
	"github.com/gctriage/gctriage/resp"
)

const redisPatience = 5 * time.Second

// A redisData is the comment service's hashes, on some server.
type redisData struct {
	address, prefix string
	close           func() error
}

// openRedis stores the hashes on a real server, under keys of their own, or
// without an address serves them from this process.
func openRedis(ctx context.Context, address string) (*redisData, error) {
	data := &redisData{address: address, prefix: "gctriage:demo:" + rand.Text() + ":"}
	if address == "" {
		return data, data.embed()
	}
	var store []byte
	remove := []string{"DEL"}
	for i := range service.HashesEach {
		key := service.HashKey(data.prefix, i)
		store = service.AppendArray(store, append([]string{"HSET", key}, service.HashFields(i)...)...)
		// Should the demo be killed, the keys still go.
		store = service.AppendArray(store, "EXPIRE", key, "600")
		remove = append(remove, key)
	}
	data.close = func() error {
		return send(context.WithoutCancel(ctx), address, service.AppendArray(nil, remove...), 1)
	}
	if err := send(ctx, address, store, 2*service.HashesEach); err != nil {
		if server := (*resp.ServerError)(nil); errors.As(err, &server) {
			_ = data.close() // some keys may have been stored; they expire anyway
		}
		return nil, fmt.Errorf("cannot use the Redis at %s: %w; "+
			"give the host:port of a writable server that needs no password, or leave out --redis", address, err)
	}
	return data, nil
}

// send writes commands that each answer with a number.
func send(ctx context.Context, address string, commands []byte, count int) error {
	decoder, err := resp.NewDecoder[int64]()
	if err != nil {
		return err
	}
	conn, err := (&net.Dialer{Timeout: redisPatience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(redisPatience)); err != nil {
		return err
	}
	_, err = conn.Write(commands)
	for replies := bufio.NewReader(conn); count > 0 && err == nil; count-- {
		err = decoder.Read(replies, new(int64))
	}
	return err
}

// embed answers HGETALL for the hashes, and nothing else.
func (d *redisData) embed() error {
	commands, err := resp.NewDecoder[[2]string]()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	d.address, d.close = listener.Addr().String(), listener.Close
	replies := map[[2]string][]byte{}
	for i := range service.HashesEach {
		replies[[2]string{"HGETALL", service.HashKey(d.prefix, i)}] = service.AppendArray(nil, service.HashFields(i)...)
	}
	answer := func(conn net.Conn) {
		defer conn.Close()
		in, out := bufio.NewReader(conn), bufio.NewWriterSize(conn, 32<<10)
		var command [2]string
		for commands.Read(in, &command) == nil && replies[command] != nil {
			if _, err := out.Write(replies[command]); err != nil || in.Buffered() == 0 && out.Flush() != nil {
				return
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answer(conn)
		}
	}()
	return nil
}
