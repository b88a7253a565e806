package service

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"reflect"
	"strconv"
	"sync"

	"github.com/gctriage/gctriage/resp"
)

// The comment service reads 20 hashes of 35 fields for each request.

// HashesEach is how many hashes a request reads.
const HashesEach = 20

type comment struct {
	ID, Thread, Parent, Root, Author, Created, Edited, Likes, Dislikes, Replies, Reports, Floor int64
	Rank, Score, Views, Shares, State, Kind, Level, Flags, Version, Images, Mentions, Links     int64
	Length, Region, Device, Build, Language, Source, Reviewer, Weight, Pinned                   int64
	Name, Text                                                                                  string
}

// HashKey names one of the hashes.
func HashKey(prefix string, i int) string { return prefix + strconv.Itoa(i) }

// HashFields gives a hash's names and values in turn.
func HashFields(i int) (fields []string) {
	for field := range reflect.TypeFor[comment]().Fields() {
		value := strconv.Itoa(1000 + 37*i + len(fields))
		if field.Type.Kind() == reflect.String {
			value = vocabulary[i%len(vocabulary)] + " news, well told"
		}
		fields = append(fields, field.Name, value)
	}
	return fields
}

// AppendArray appends strings as Redis sends commands and hashes.
func AppendArray(dst []byte, words ...string) []byte {
	dst = fmt.Appendf(dst, "*%d\r\n", len(words))
	for _, word := range words {
		dst = fmt.Appendf(dst, "$%d\r\n%s\r\n", len(word), word)
	}
	return dst
}

// A hashReader reads one reply, and returns a digest of it.
type hashReader func(r *bufio.Reader) (uint64, error)

func newComments(spec Spec) (worker, error) {
	read := slicePerField
	switch spec.Variant {
	case RedisPooled:
		read = pooledFields
	case RedisResp:
		decoder, err := resp.NewDecoder[comment]()
		if err != nil {
			return nil, err
		}
		var c comment
		read = func(r *bufio.Reader) (uint64, error) {
			err := decoder.Read(r, &c)
			return uint64(c.Likes) + uint64(len(c.Text)), err
		}
	}
	conn, err := net.Dial("tcp", spec.RedisAddress)
	if err != nil {
		return nil, err
	}
	var pipeline []byte
	for i := range HashesEach {
		pipeline = AppendArray(pipeline, "HGETALL", HashKey(spec.RedisPrefix, i))
	}
	replies := bufio.NewReaderSize(conn, 32<<10)
	var oneAtATime sync.Mutex
	return func(int) (digest uint64, err error) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		_, err = conn.Write(pipeline)
		for i := 0; i < HashesEach && err == nil; i++ {
			var one uint64
			one, err = read(replies)
			digest += one
		}
		return digest, err
	}, nil
}

// slicePerField is what the simple clients do: an object for every key and value.
func slicePerField(r *bufio.Reader) (uint64, error) {
	fields, err := readRedisHash(r, nil, func(size int) []byte { return make([]byte, size) })
	return digestFields(fields), err
}

type scratch struct {
	fields [][]byte
	bytes  []byte
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// pooledFields reuses one buffer, so whatever outlives the reply must be copied out.
func pooledFields(r *bufio.Reader) (uint64, error) {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	s.bytes = s.bytes[:0]
	var err error
	s.fields, err = readRedisHash(r, s.fields[:0], func(size int) []byte {
		s.bytes = append(s.bytes, make([]byte, size)...)
		return s.bytes[len(s.bytes)-size:]
	})
	return digestFields(s.fields), err
}

// lastComment keeps the strings alive, as a real handler's response would.
var lastComment comment

func digestFields(fields [][]byte) uint64 {
	for i := 0; i+1 < len(fields); i += 2 {
		switch value := fields[i+1]; string(fields[i]) {
		case "Likes":
			lastComment.Likes, _ = strconv.ParseInt(string(value), 10, 64)
		case "Name":
			lastComment.Name = string(value)
		case "Text":
			lastComment.Text = string(value)
		}
	}
	return uint64(lastComment.Likes) + uint64(len(lastComment.Text))
}

func readRedisHash(r *bufio.Reader, fields [][]byte, allocate func(size int) []byte) ([][]byte, error) {
	count, err := readLength(r, '*')
	if fields == nil {
		fields = make([][]byte, 0, count)
	}
	for ; count > 0 && err == nil; count-- {
		var size int
		if size, err = readLength(r, '$'); err == nil {
			field := allocate(size + len("\r\n"))
			_, err = io.ReadFull(r, field)
			fields = append(fields, field[:size])
		}
	}
	return fields, err
}

// longestLength is far above anything in the demo's own hashes.
const longestLength = 1 << 16

func readLength(r *bufio.Reader, kind byte) (int, error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	if line[0] != kind || err != nil || n < 0 || n > longestLength {
		return 0, fmt.Errorf("unexpected reply %.80q", line)
	}
	return n, nil
}
