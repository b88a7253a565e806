// Package redis_test runs resp's recipes against a real redis-server, and checks
// them against what go-redis and radix decode by themselves.
package redis_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mediocregopher/radix/v4"
	"github.com/redis/go-redis/v9"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/resp"
)

type comment struct {
	ID     int64     `redis:"id"`
	Likes  uint16    `redis:"likes"`
	Score  float64   `redis:"score"`
	Shown  bool      `redis:"shown"`
	Text   string    `redis:"text"`
	Avatar []byte    `redis:"avatar"`
	Posted time.Time `redis:"posted"`
}

// clients are two connections to one server.
type clients struct {
	ctx     context.Context
	goRedis *redis.Client
	radix   radix.Conn
}

// inBothProtocols runs a test on a new server for each of RESP2 and RESP3.
func inBothProtocols(t *testing.T, test func(*testing.T, clients)) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			address := harness.FreeAddress(t)
			host, port, _ := net.SplitHostPort(address)
			harness.Serve(t, exec.Command(harness.Require(t, "redis-server"),
				"--bind", host, "--port", port, "--save", "", "--dir", t.TempDir(), "--enable-debug-command", "local"), address)

			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			c := clients{ctx: ctx, goRedis: redis.NewClient(&redis.Options{Addr: address, Protocol: protocol})}
			defer c.goRedis.Close()
			var err error
			c.radix, err = radix.Dialer{Protocol: strconv.Itoa(protocol)}.Dial(ctx, "tcp", address)
			must(t, err)
			defer c.radix.Close()
			test(t, c)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDecoder[T any](t *testing.T, options ...resp.Option) *resp.Decoder[T] {
	t.Helper()
	d, err := resp.NewDecoder[T](options...)
	must(t, err)
	return d
}

func newReplies[T any](t *testing.T, n int) []reply[T] {
	replies, d := make([]reply[T], n), newDecoder[T](t)
	for i := range replies {
		replies[i].Decoder = d
	}
	return replies
}

// storeComments returns the keys of n hashes, and what they hold. The first is
// absent, and some are far larger than any client's buffer.
func storeComments(t *testing.T, c clients, n int) ([]string, []comment) {
	r := rand.New(rand.NewPCG(1, 2))
	keys, comments := make([]string, n), make([]comment, n)
	for i := range n {
		if keys[i] = fmt.Sprint("comment:", i); i == 0 {
			continue
		}
		comments[i] = comment{
			ID: int64(r.Uint64()), Likes: uint16(r.Uint32()), Score: r.NormFloat64(), Shown: i%2 == 0,
			Text:   strings.Repeat("é\r\n$1", r.IntN(1<<(i%18))),
			Avatar: []byte{0, byte(i), 0xff},
			Posted: time.Unix(r.Int64N(1<<32), r.Int64N(1e9)).UTC(),
		}
		must(t, c.goRedis.HSet(c.ctx, keys[i], comments[i]).Err())
		must(t, c.goRedis.HSet(c.ctx, keys[i], "unknown", "skipped").Err())
	}
	return keys, comments
}

func TestRecipesAgreeWithTheClients(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, c clients) {
		keys, want := storeComments(t, c, 60)
		viaGoRedis, viaRadix := make([]comment, len(keys)), newReplies[comment](t, len(keys))
		must(t, getHashes(c.ctx, c.goRedis, newDecoder[comment](t), keys, viaGoRedis))
		must(t, readHashes(c.ctx, c.radix, radix.NewPipeline(), keys, viaRadix))

		for i, key := range keys {
			var byGoRedis, byRadix comment
			must(t, viaRadix[i].Err)
			must(t, c.goRedis.HGetAll(c.ctx, key).Scan(&byGoRedis))
			must(t, c.radix.Do(c.ctx, radix.Cmd(&byRadix, "HGETALL", key)))
			for how, got := range map[string]comment{
				"the go-redis recipe": viaGoRedis[i], "the radix recipe": viaRadix[i].Value, "go-redis": byGoRedis, "radix": byRadix,
			} {
				if !reflect.DeepEqual(got, want[i]) {
					t.Errorf("%s by %s = %+.80v, want %+.80v", key, how, got, want[i])
				}
			}
		}
	})
}

// ask decodes a command's reply through both clients, which must agree.
func ask[T any](t *testing.T, c clients, command ...string) (T, error) {
	t.Helper()
	r := &newReplies[T](t, 1)[0]
	must(t, c.radix.Do(c.ctx, radix.Cmd(r, command[0], command[1:]...)))

	raw, err := c.goRedis.DoRaw(c.ctx, arguments(command)...).Bytes()
	must(t, err)
	var got T
	n, err := r.Decoder.Decode(raw, &got)
	if n != len(raw) || !reflect.DeepEqual(got, r.Value) || fmt.Sprint(err) != fmt.Sprint(r.Err) {
		t.Errorf("%q: Decode gave %v, %v from %d of %d bytes; Read gave %v, %v", command, got, err, n, len(raw), r.Value, r.Err)
	}
	return got, err
}

func arguments(command []string) []any {
	var all []any
	for _, word := range command {
		all = append(all, word)
	}
	return all
}

// expect checks what both clients make of a command, given our decoder.
func expect[T any](t *testing.T, c clients, want T, command ...string) {
	t.Helper()
	if got, err := ask[T](t, c, command...); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q = %#v, %v; want %#v", command, got, err, want)
	}
}

func TestOtherRepliesAgreeWithGoRedis(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, c clients) {
		ctx, client := c.ctx, c.goRedis
		must(t, errors.Join(
			client.Set(ctx, "text", "a\r\nb", 0).Err(),
			client.RPush(ctx, "list", "x", "", "z").Err(),
			client.SAdd(ctx, "set", 1, 2, 3).Err(),
			client.HSet(ctx, "hash", "a", 1, "b", 2).Err(),
			client.ZAdd(ctx, "scores", redis.Z{Member: "ann", Score: 0.1}).Err(),
		))
		expect(t, c, client.Ping(ctx).Val(), "PING")
		expect(t, c, client.Get(ctx, "text").Val(), "GET", "text")
		expect(t, c, client.LLen(ctx, "list").Val(), "LLEN", "list")
		expect(t, c, client.LRange(ctx, "list", 0, -1).Val(), "LRANGE", "list", "0", "-1")
		expect(t, c, client.SMembers(ctx, "set").Val(), "SMEMBERS", "set")
		expect(t, c, client.SIsMember(ctx, "set", 2).Val(), "SISMEMBER", "set", "2")
		expect(t, c, client.HGetAll(ctx, "hash").Val(), "HGETALL", "hash")
		expect(t, c, client.ZScore(ctx, "scores", "ann").Val(), "ZSCORE", "scores", "ann")
		expect(t, c, client.MGet(ctx, "text", "absent").Val(), "MGET", "text", "absent")
		for _, kind := range []string{"string", "integer", "double", "array", "set", "true", "false", "verbatim", "attrib"} {
			expect(t, c, client.Do(ctx, "DEBUG", "PROTOCOL", kind).Val(), "DEBUG", "PROTOCOL", kind)
		}
		if _, err := ask[string](t, c, "GET", "absent"); !errors.Is(err, resp.ErrNull) {
			t.Errorf("GET of an absent key: error %v, want ErrNull", err)
		}
	})
}

func TestErrorsLeaveTheConnectionUsable(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, c clients) {
		must(t, errors.Join(
			c.goRedis.HSet(c.ctx, "bad", "likes", "many", "id", 1).Err(),
			c.goRedis.Set(c.ctx, "text", "a", 0).Err(),
			c.goRedis.HSet(c.ctx, "good", "id", 2).Err(),
		))
		replies := newReplies[comment](t, 3)
		must(t, readHashes(c.ctx, c.radix, radix.NewPipeline(), []string{"bad", "text", "good"}, replies))
		field, _ := errors.AsType[*resp.FieldError](replies[0].Err)
		server, _ := errors.AsType[*resp.ServerError](replies[1].Err)
		if field == nil || field.Path != "likes" || replies[0].Value.ID != 1 ||
			server == nil || server.Message != c.goRedis.HGetAll(c.ctx, "text").Err().Error() ||
			replies[2].Err != nil || replies[2].Value.ID != 2 {
			t.Errorf("got %+v; want a field error, go-redis's own error reply, and a comment", replies)
		}

		for _, key := range []string{"bad", "text"} {
			if _, err := ask[comment](t, c, "HGETALL", key); err == nil {
				t.Errorf("HGETALL %s gave no error", key)
			}
			if getHashes(c.ctx, c.goRedis, newDecoder[comment](t), []string{key}, make([]comment, 1)) == nil {
				t.Errorf("the go-redis recipe gave no error for %s", key)
			}
			expect(t, c, comment{ID: 2}, "HGETALL", "good")
		}
	})
}

func TestInvalidationsAreNotTakenForReplies(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, c clients) {
		must(t, c.radix.Do(c.ctx, radix.Cmd(nil, "CLIENT", "TRACKING", "ON")))
		for id := range int64(3) {
			must(t, c.goRedis.HSet(c.ctx, "watched", "id", id).Err())
			expect(t, c, comment{ID: id}, "HGETALL", "watched")
		}
	})
}

func TestAFramingErrorEndsTheConnection(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, c clients) {
		limited := &reply[string]{Decoder: newDecoder[string](t, resp.MaxLength(3))}
		err := c.radix.Do(c.ctx, radix.Cmd(limited, "ECHO", "+too long"))
		// Radix may report the closing rather than its cause.
		if err == nil {
			t.Fatal("a string beyond MaxLength gave no error")
		}
		var pong string
		if err := c.radix.Do(c.ctx, radix.Cmd(&pong, "PING")); err == nil {
			t.Errorf("the connection is still open, and answered %q", pong)
		}
	})
}

func TestTheManualShowsTheseRecipes(t *testing.T) {
	manual, err := os.ReadFile("../../docs/resp.md")
	must(t, err)
	source, err := os.ReadFile("recipes_test.go")
	must(t, err)
	_, recipes, _ := strings.Cut(string(source), "word for word.\n")
	declarations := regexp.MustCompile(`(?ms)^(?:type|func) .*?^}$`).FindAllString(recipes, -1)
	if len(declarations) == 0 {
		t.Fatal("found no recipes")
	}
	for _, declaration := range declarations {
		if !strings.Contains(string(manual), declaration) {
			t.Errorf("docs/resp.md lacks:\n%s", declaration)
		}
	}
}
