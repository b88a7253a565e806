package resp

import (
	"encoding"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strconv"
)

// A scalarFunc sets v from the body of the current token.
type scalarFunc func(s *state, v reflect.Value) error

// builtinScalar returns the decoder for t's kind, or nil.
func builtinScalar(t reflect.Type) scalarFunc {
	switch t.Kind() {
	case reflect.String:
		return decodeString
	case reflect.Bool:
		return decodeBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return intDecoder(uint(t.Bits()))
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return uintDecoder(uint(t.Bits()))
	case reflect.Float32, reflect.Float64:
		return floatDecoder(t.Bits())
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return decodeBytes
		}
	case reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 {
			return decodeByteArray
		}
	}
	return nil
}

func decodeString(s *state, v reflect.Value) error {
	v.SetString(s.blocks.string(s.body))
	return nil
}

func decodeBytes(s *state, v reflect.Value) error {
	v.SetBytes(s.blocks.bytes(s.body))
	return nil
}

func decodeByteArray(s *state, v reflect.Value) error {
	if len(s.body) != v.Len() {
		return fmt.Errorf("it has %d bytes", len(s.body))
	}
	copy(v.Bytes(), s.body)
	return nil
}

func decodeBool(s *state, v reflect.Value) error {
	b, err := strconv.ParseBool(string(s.body))
	v.SetBool(b)
	return errors.Unwrap(err)
}

func intDecoder(bits uint) scalarFunc {
	return func(s *state, v reflect.Value) error {
		n, err := parseInt(s.body, bits)
		v.SetInt(n)
		return err
	}
}

func uintDecoder(bits uint) scalarFunc {
	return func(s *state, v reflect.Value) error {
		digits := s.body
		if s.kind == integer && digits[0] == '+' {
			digits = digits[1:]
		}
		n, err := parseDigits(digits)
		if err == nil && n>>bits != 0 {
			err = strconv.ErrRange
		}
		v.SetUint(n)
		return err
	}
}

func floatDecoder(bits int) scalarFunc {
	return func(s *state, v reflect.Value) error {
		f, err := strconv.ParseFloat(string(s.body), bits)
		v.SetFloat(f)
		return errors.Unwrap(err)
	}
}

// The interfaces by which the clients let a type decode itself.
type (
	goRedisScanner interface{ ScanRedis(string) error }
	redigoScanner  interface{ RedisScan(any) error }
)

// methodScalar returns a decoder that calls t's own method, or nil. Each gets a
// copy of the body, which it may keep or change.
func methodScalar(t reflect.Type) scalarFunc {
	switch reflect.Zero(reflect.PointerTo(t)).Interface().(type) {
	case goRedisScanner:
		return viaMethod(func(s *state, dst goRedisScanner) error { return dst.ScanRedis(s.blocks.string(s.body)) })
	case redigoScanner:
		return viaMethod(scanRedigo)
	case *net.IP:
		return viaMethod(decodeIP)
	case encoding.TextUnmarshaler:
		return viaMethod(func(s *state, dst encoding.TextUnmarshaler) error { return dst.UnmarshalText(s.blocks.bytes(s.body)) })
	case encoding.BinaryUnmarshaler:
		return viaMethod(func(s *state, dst encoding.BinaryUnmarshaler) error {
			return dst.UnmarshalBinary(s.blocks.bytes(s.body))
		})
	}
	return nil
}

func viaMethod[I any](call func(*state, I) error) scalarFunc {
	return func(s *state, v reflect.Value) (err error) {
		// Bytes from a server must not crash the program. A method that comes
		// from an embedded pointer, which is nil, panics on any.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("its decoding method panicked: %v", cause)
			}
		}()
		return call(s, v.Addr().Interface().(I))
	}
}

func scanRedigo(s *state, dst redigoScanner) error {
	if s.kind != integer {
		return dst.RedisScan(s.blocks.bytes(s.body))
	}
	n, err := parseInt(s.body, 64)
	if err != nil {
		return err
	}
	return dst.RedisScan(n)
}

// decodeIP also takes the bare 4 or 16 bytes that go-redis writes.
func decodeIP(s *state, ip *net.IP) error {
	err := ip.UnmarshalText(s.body)
	if err != nil && (len(s.body) == net.IPv4len || len(s.body) == net.IPv6len) {
		*ip = s.blocks.bytes(s.body)
		return nil
	}
	return err
}
