package redis_test

import (
	"context"

	"github.com/mediocregopher/radix/v4"
	radixresp "github.com/mediocregopher/radix/v4/resp"
	"github.com/redis/go-redis/v9"

	"github.com/gctriage/gctriage/resp"
)

// The declarations below are the recipes of docs/resp.md, word for word.

// getHashes reads the hash at keys[i] into dst[i], in one round trip.
func getHashes[T any](ctx context.Context, client redis.Cmdable, d *resp.Decoder[T], keys []string, dst []T) error {
	pipe := client.Pipeline()
	cmds := make([]*redis.RawCmd, len(keys))
	for i, key := range keys {
		cmds[i] = redis.NewRawCmd(ctx, "HGETALL", key)
		if err := pipe.Process(ctx, cmds[i]); err != nil {
			return err
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	for i, cmd := range cmds {
		if _, err := d.Decode(cmd.Val(), &dst[i]); err != nil {
			return err
		}
	}
	return nil
}

// A reply receives one reply from radix. Check Err after Do succeeds.
type reply[T any] struct {
	Decoder *resp.Decoder[T]
	Value   T
	Err     error
}

func (r *reply[T]) UnmarshalRESP(br radixresp.BufferedReader, _ *radixresp.Opts) error {
	if r.Err = r.Decoder.Read(br, &r.Value); !resp.InStep(r.Err) {
		return r.Err // radix closes the connection
	}
	return nil
}

// readHashes reads the hash at keys[i] into replies[i], in one round trip.
func readHashes[T any](ctx context.Context, client radix.Client, pipe *radix.Pipeline, keys []string, replies []reply[T]) error {
	pipe.Reset()
	for i := range keys {
		pipe.Append(radix.Cmd(&replies[i], "HGETALL", keys[i:i+1]...))
	}
	return client.Do(ctx, pipe)
}
