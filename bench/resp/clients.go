//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	redigo "github.com/gomodule/redigo/redis"
	"github.com/mediocregopher/radix/v4"
	radixresp "github.com/mediocregopher/radix/v4/resp"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/gctriage/gctriage/resp"
)

// A fetch reads the hash of each key into dst, in one round trip.
type fetch func(dst []comment) error

// A setup is what every client is given. Connections last until the process ends.
type setup struct {
	ctx     context.Context
	address string
	keys    []string
	decoder *resp.Decoder[comment]
}

type contender struct {
	name string
	// decodes is false for those that leave dst alone.
	decodes bool
	connect func(setup) (fetch, error)
}

var contenders = []contender{
	{"redigo, `ScanStruct`", true, redigoScan},
	{"rueidis, `AsStrMap` (no struct)", false, rueidisMap},
	{"go-redis, `Scan`", true, goRedisScan},
	{"go-redis with `resp`", true, goRedisResp},
	{"radix, its own decoding", true, func(s setup) (fetch, error) { return radixFetch(s, radix.Dialer{}, false) }},
	{"radix with `resp`", true, func(s setup) (fetch, error) { return radixFetch(s, radix.Dialer{}, true) }},
	{"radix, 64 KiB buffer, its own decoding", true, func(s setup) (fetch, error) { return radixFetch(s, roomyDialer, false) }},
	{"radix, 64 KiB buffer, with `resp`", true, func(s setup) (fetch, error) { return radixFetch(s, roomyDialer, true) }},
	{"A bare connection with `resp`", true, func(s setup) (fetch, error) { return bareFetch(s, true) }},
	{"A bare connection, no decoding", false, func(s setup) (fetch, error) { return bareFetch(s, false) }},
}

func redigoScan(s setup) (fetch, error) {
	conn, err := redigo.Dial("tcp", s.address)
	return func(dst []comment) error {
		for _, key := range s.keys {
			if err := conn.Send("HGETALL", key); err != nil {
				return err
			}
		}
		if err := conn.Flush(); err != nil {
			return err
		}
		for i := range dst {
			values, err := redigo.Values(conn.Receive())
			if err := errors.Join(err, redigo.ScanStruct(values, &dst[i])); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func rueidisMap(s setup) (fetch, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.address}, DisableCache: true})
	cmds := make(rueidis.Commands, len(s.keys))
	return func([]comment) error {
		for i, key := range s.keys {
			cmds[i] = client.B().Hgetall().Key(key).Build()
		}
		for _, result := range client.DoMulti(s.ctx, cmds...) {
			if _, err := result.AsStrMap(); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func goRedisScan(s setup) (fetch, error) {
	client := goredis.NewClient(&goredis.Options{Addr: s.address})
	return func(dst []comment) error {
		pipe := client.Pipeline()
		cmds := make([]*goredis.MapStringStringCmd, len(s.keys))
		for i, key := range s.keys {
			cmds[i] = pipe.HGetAll(s.ctx, key)
		}
		_, err := pipe.Exec(s.ctx)
		for i := 0; i < len(cmds) && err == nil; i++ {
			err = cmds[i].Scan(&dst[i])
		}
		return err
	}, nil
}

func goRedisResp(s setup) (fetch, error) {
	client := goredis.NewClient(&goredis.Options{Addr: s.address})
	return func(dst []comment) error {
		pipe := client.Pipeline()
		cmds := make([]*goredis.RawCmd, len(s.keys))
		for i, key := range s.keys {
			cmds[i] = goredis.NewRawCmd(s.ctx, "HGETALL", key)
			if err := pipe.Process(s.ctx, cmds[i]); err != nil {
				return err
			}
		}
		_, err := pipe.Exec(s.ctx)
		for i := 0; i < len(cmds) && err == nil; i++ {
			_, err = s.decoder.Decode(cmds[i].Val(), &dst[i])
		}
		return err
	}, nil
}

type radixReceiver struct {
	decoder *resp.Decoder[comment]
	dst     *comment
}

func (r *radixReceiver) UnmarshalRESP(br radixresp.BufferedReader, _ *radixresp.Opts) error {
	return r.decoder.Read(br, r.dst)
}

// roomyDialer reads a batch in one system call, where radix's 4 KiB takes five.
var roomyDialer = radix.Dialer{NewRespOpts: func() *radixresp.Opts {
	opts := radixresp.NewOpts()
	opts.GetBufferedReader = func(r io.Reader) radixresp.BufferedReader { return bufio.NewReaderSize(r, 64<<10) }
	return opts
}}

func radixFetch(s setup, dialer radix.Dialer, withResp bool) (fetch, error) {
	conn, err := dialer.Dial(s.ctx, "tcp", s.address)
	pipe, receivers := radix.NewPipeline(), make([]radixReceiver, len(s.keys))
	return func(dst []comment) error {
		pipe.Reset()
		for i := range dst {
			var receiver any = &dst[i]
			if withResp {
				receivers[i] = radixReceiver{s.decoder, &dst[i]}
				receiver = &receivers[i]
			}
			pipe.Append(radix.Cmd(receiver, "HGETALL", s.keys[i:i+1]...))
		}
		return conn.Do(s.ctx, pipe)
	}, err
}

// bareFetch shows the floor: what the system calls cost without any client.
func bareFetch(s setup, withResp bool) (fetch, error) {
	conn, err := net.Dial("tcp", s.address)
	var request []byte
	for _, key := range s.keys {
		request = fmt.Appendf(request, "*2\r\n$7\r\nHGETALL\r\n$%d\r\n%s\r\n", len(key), key)
	}
	// The first batch is decoded in any case, to learn its size.
	var first countingWriter
	r := bufio.NewReaderSize(io.TeeReader(conn, &first), 64<<10)
	size := 0
	return func(dst []comment) error {
		_, err := conn.Write(request)
		if err == nil && !withResp && size > 0 {
			_, err = r.Discard(size)
			return err
		}
		for i := 0; i < len(dst) && err == nil; i++ {
			err = s.decoder.Read(r, &dst[i])
		}
		if size == 0 {
			size = int(first)
		}
		return err
	}, err
}

type countingWriter int

func (n *countingWriter) Write(b []byte) (int, error) {
	*n += countingWriter(len(b))
	return len(b), nil
}
