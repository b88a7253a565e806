package resp_test

import (
	"errors"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/resp"
)

func TestScalars(t *testing.T) {
	long := strings.Repeat("0123456789\r\n", 20_000)
	for _, s := range []string{"", "a", "a\r\nb", "$3\r\n", long[:9], long[:10], long[:99], long[:100], long[:2049], long} {
		check(t, bulk(s), s, "")
		check(t, bulk(s), []byte(s), "")
	}
	check(t, wire("+OK"), "OK", "")
	check(t, wire("+"), "", "")
	check(t, wire(":-7"), "-7", "")
	check(t, wire("=8 txt:note"), "note", "")
	check(t, wire("(3492890328409238509324850943850943825024385"), "3492890328409238509324850943850943825024385", "")
	check(t, wire("$? ;4 Hell ;1 o ;0"), "Hello", "")
	check(t, wire(":-9223372036854775808"), int64(math.MinInt64), "")
	check(t, wire(":+5"), uint8(5), "")
	check(t, wire("(18446744073709551615"), uint64(math.MaxUint64), "")
	check(t, bulk("1500"), 1500*time.Nanosecond, "")
	check(t, wire(",1.5e3"), 1500.0, "")
	check(t, wire(",-inf"), math.Inf(-1), "")
	check(t, wire(",-nan"), "nan", "")
	check(t, bulk("0.25"), float32(0.25), "")
	check(t, wire("#t"), true, "")
	check(t, wire("#f"), false, "")
	check(t, wire("#t"), 1, "")
	check(t, wire(":1"), true, "")
	check(t, bulk("true"), true, "")
	check(t, bulk("abc"), [3]byte{'a', 'b', 'c'}, "")
}

func TestScalarsThatDoNotFit(t *testing.T) {
	check(t, bulk("12x"), 0, `resp: cannot decode "12x" into int: invalid syntax`)
	check(t, bulk(""), 0, "invalid syntax")
	check(t, wire(":128"), int8(0), "out of range")
	check(t, wire(":-1"), uint(0), "invalid syntax")
	check(t, wire(":256"), uint8(0), "out of range")
	check(t, wire(",1.5"), 0, "invalid syntax")
	check(t, bulk("1e39"), float32(0), "out of range")
	check(t, bulk("yes"), false, "invalid syntax")
	check(t, bulk("ab"), [3]byte{}, "it has 2 bytes")
	check(t, wire("*2 *1 :1 :2"), "", "cannot decode an array into string")
	check(t, wire("%1 +a :1"), (*int)(nil), "cannot decode a map into int")
	check(t, bulk("\x1b[2J"+strings.Repeat("x", 99)), []int(nil), `"\x1b[2J`+strings.Repeat("x", 36)+`"... into []int`)
}

func TestIntegersAgreeWithStrconv(t *testing.T) {
	signed, unsigned := newDecoder[int64](t), newDecoder[uint64](t)
	for _, digits := range []string{
		"", "0", "007", "1_0", " 1", "0x1", "9223372036854775807", "9223372036854775808", "9223372036854775809",
		"18446744073709551615", "18446744073709551616", "36893488147419103232", "000000000000000000000000012",
	} {
		for _, s := range []string{digits, "-" + digits, "+" + digits} {
			var i int64
			_, err := signed.Decode([]byte(bulk(s)), &i)
			if want, wantErr := strconv.ParseInt(s, 10, 64); !errors.Is(err, errors.Unwrap(wantErr)) || err == nil && i != want {
				t.Errorf("%q as int64 = %d, %v; want %d, %v", s, i, err, want, wantErr)
			}
			var u uint64
			_, err = unsigned.Decode([]byte(bulk(s)), &u)
			if want, wantErr := strconv.ParseUint(s, 10, 64); !errors.Is(err, errors.Unwrap(wantErr)) || err == nil && u != want {
				t.Errorf("%q as uint64 = %d, %v; want %d, %v", s, u, err, want, wantErr)
			}
		}
	}
}

func TestNulls(t *testing.T) {
	for _, null := range []string{wire("$-1"), wire("*-1"), wire("_")} {
		check(t, null, "", resp.ErrNull.Error())
		check(t, null, comment{}, resp.ErrNull.Error())
		check(t, null, (*string)(nil), "")
		check(t, null, []string(nil), "")
		check(t, null, []byte(nil), "")
		check[any](t, null, nil, "")
		check(t, "*2\r\n"+null+bulk("a"), []string{"", "a"}, "")
		check(t, "*2\r\n"+null+bulk(""), []*string{nil, new("")}, "")
	}
	check(t, wire("*0"), []string{}, "")
}

func TestAggregates(t *testing.T) {
	type tree []tree
	check(t, wire("*3 :1 $1 2 ,3"), []int{1, 2, 3}, "")
	check(t, wire("~2 +a +b"), [2]string{"a", "b"}, "")
	check(t, wire("%2 +a :1 +b :2"), []string{"a", "1", "b", "2"}, "")
	check(t, wire("%2 +a :1 +b :2"), map[string]int{"a": 1, "b": 2}, "")
	check(t, wire("*4 :1 *1 +a :2 *1 +b"), map[int][]string{1: {"a"}, 2: {"b"}}, "")
	check(t, wire("*2 *0 *1 *0"), tree{{}, {{}}}, "")
	check(t, wire("*? :1 :2 ."), []int{1, 2}, "")
	check(t, wire("%? +a ~? :1 . ."), map[string][]int{"a": {1}}, "")
	check(t, "*5000\r\n"+strings.Repeat(":0\r\n", 5000), make([]int, 5000), "")
	check[any](t, wire("*6 :1 ,2.5 #t _ +a %1 :1 *0"), []any{int64(1), 2.5, true, nil, "a", map[string]any{"1": []any{}}}, "")

	check(t, wire("*3 :1 +x +y"), []int{1, 0, 0}, `field [1]: cannot decode "x"`)
	check(t, wire("*3 :1 :2 *1 :3"), [2]int{1, 2}, "3 elements into [2]int")
	check(t, wire("*1 :1"), [2]int{1, 0}, "1 elements into [2]int")
	check(t, wire("*3 +a :1 +b"), map[string]int{"a": 1}, "odd number")
	check(t, wire("%2 +a +x +b :2"), map[string]int{"a": 0, "b": 2}, `field ["a"]: `)
	check(t, wire("%2 *1 :1 *1 :2 +b :2"), map[any]any{"b": int64(2)}, "an array into a map's key")
}

func TestAttributesAndPushes(t *testing.T) {
	check(t, wire("|1 +ttl *1 :3 :7"), 7, "")
	check(t, wire("*2 |1 +a +b :1 |0 |1 +c |1 +d +e +f :2"), []int{1, 2}, "")
	check(t, wire("%1 |1 +a +b +id |1 +a +b :4"), comment{ID: 4}, "")
	check(t, strings.Repeat("|0\r\n", 10_000)+wire(":1"), 1, "")
	check(t, wire(">2 +invalidate *1 +key *1 +reply"), []string{"reply"}, "")
	check(t, wire(">2 +message +hello"), []string{"message", "hello"}, "", resp.KeepPushes())
}

func TestErrorReplies(t *testing.T) {
	check(t, "-WRONGTYPE wrong kind\r\n", comment{}, "WRONGTYPE wrong kind")
	check(t, wire("!6 SYNTAX"), "", "SYNTAX")
	check(t, wire("*3 :1 -ERR :3"), []int{1, 0, 3}, "field [1]: ERR")

	for _, reply := range []string{wire("-BUSY"), wire("*1 -BUSY")} {
		_, err := newDecoder[any](t).Decode([]byte(reply), new(any))
		if server, ok := errors.AsType[*resp.ServerError](err); !ok || server.Message != "BUSY" {
			t.Errorf("%q: error %#v, want a ServerError", reply, err)
		}
	}
}

type (
	shouted  string
	viaAny   struct{ got any }
	reversed []byte
	stamped  struct{ *time.Time }
)

func (s *shouted) ScanRedis(text string) error { *s = shouted(strings.ToUpper(text)); return nil }
func (s *shouted) UnmarshalText([]byte) error  { return errors.New("ScanRedis comes first") }
func (v *viaAny) RedisScan(src any) error      { v.got = src; return nil }

// UnmarshalBinary changes and keeps its argument, which must therefore be a copy.
func (r *reversed) UnmarshalBinary(b []byte) error {
	b[0], b[1] = b[1], b[0]
	*r = b
	return nil
}

func TestDecodingMethods(t *testing.T) {
	check(t, bulk("hey"), shouted("HEY"), "")
	check(t, wire("*2 :1 +a"), []viaAny{{int64(1)}, {[]byte("a")}}, "")
	check(t, bulk("ab"), reversed("ba"), "")
	check(t, bulk("2024-05-06T07:08:09.5Z"), new(time.Date(2024, 5, 6, 7, 8, 9, 5e8, time.UTC)), "")
	check(t, bulk("10.0.0.1"), net.IPv4(10, 0, 0, 1), "")
	check(t, bulk("\x0a\x00\x00\x01"), net.IP{10, 0, 0, 1}, "")

	check(t, bulk("noon"), time.Time{}, `cannot decode "noon" into time.Time`)
	check(t, hash("wall", "1"), time.Time{}, "an array into time.Time")
	check(t, bulk("2024-05-06T07:08:09Z"), stamped{}, "panicked")
	check(t, wire("%1 +a :1"), map[viaAny]int{}, "a map's key")
}
