package governor

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/gctriage/gctriage/internal/base/units"
)

// fileVersion is the newest format of Config.File, and that of a file that
// names none.
const fileVersion = 1

const fileKeys = "version, mode, gogc, memory_limit, ramp, budget, headroom, override_env and observe_only"

// overlay returns base with the settings of a file's text laid over it.
func overlay(base Config, text []byte) (Config, error) {
	keys, err := decodeObject(text)
	if err != nil {
		return base, err
	}
	// The version comes first: a later one may have keys that this one lacks.
	if raw, ok := keys["version"]; ok {
		if version := 0; json.Unmarshal(raw, &version) != nil || version != fileVersion {
			return base, fmt.Errorf("version is %.40s, and this governor reads version %d", raw, fileVersion)
		}
	}
	c, mode := base, ""
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		raw := keys[key]
		if string(raw) == "null" {
			continue
		}
		switch key {
		case "version":
		case "mode":
			err = decode(raw, &mode, `"adaptive" or "fixed"`)
		case "gogc":
			if err = decode(raw, &c.GOGC, "a whole number, such as 400"); err == nil && c.GOGC == 0 {
				return base, gogcError(0)
			}
		case "memory_limit":
			if c.MemoryLimit = NoLimit; string(raw) != `"off"` {
				c.MemoryLimit, err = decodeSize(raw)
			}
		case "ramp":
			c.Ramp, err = decodeDuration(raw)
		case "budget":
			c.Budget, err = decodeSize(raw)
		case "headroom":
			if err = decode(raw, &c.Headroom, "a number, such as 1.5"); err == nil && c.Headroom == 0 {
				return base, headroomError(0)
			}
		case "override_env":
			err = decode(raw, &c.OverrideEnv, "true or false")
		case "observe_only":
			err = decode(raw, &c.ObserveOnly, "true or false")
		default:
			return base, fmt.Errorf("unknown key %.40q; the keys are %s", key, fileKeys)
		}
		if err != nil {
			return base, fmt.Errorf("%s: %w", key, err)
		}
	}
	switch {
	case mode == string(ModeAdaptive):
		c.GOGC, c.MemoryLimit = 0, 0
	case mode == string(ModeFixed) && c.mode() != ModeFixed:
		return base, errors.New("fixed mode needs gogc or memory_limit")
	case mode != string(ModeFixed) && mode != "":
		return base, fmt.Errorf(`mode: got %.40q, want "adaptive" or "fixed"`, mode)
	}
	if err := c.validate(); err != nil {
		return base, err
	}
	return c, nil
}

// decodeObject splits one JSON object by key, in lower case.
func decodeObject(text []byte) (map[string]json.RawMessage, error) {
	text = toUTF8(text)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty")
	}
	// A decoder, unlike Unmarshal, tells a cut-off text from a wrong one.
	decoder := json.NewDecoder(bytes.NewReader(text))
	var object map[string]json.RawMessage
	err := decoder.Decode(&object)
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the JSON ends early; is the file half-written?")
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n")), err)
	case err != nil || object == nil:
		return nil, errors.New(`want a JSON object, such as {"gogc": 400}`)
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) != 0:
		return nil, errors.New("more text follows the JSON object")
	}
	keys := make(map[string]json.RawMessage, len(object))
	for key, raw := range object {
		key = strings.ToLower(key)
		if _, twice := keys[key]; twice {
			return nil, fmt.Errorf("key %.40q is given twice", key)
		}
		keys[key] = raw
	}
	return keys, nil
}

// toUTF8 undoes the byte order marks and the UTF-16 of Windows tools.
func toUTF8(text []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(text, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(text, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(text, []byte("\ufeff"))
	}
	var codes []uint16
	for rest := text[2:]; len(rest) >= 2; rest = rest[2:] {
		codes = append(codes, order.Uint16(rest))
	}
	return []byte(string(utf16.Decode(codes)))
}

func decode[T bool | int | float64 | string](raw json.RawMessage, into *T, want string) error {
	if json.Unmarshal(raw, into) != nil {
		return fmt.Errorf("got %.40s, want %s", raw, want)
	}
	return nil
}

// decodeSize reads a string with a unit, or a number of bytes.
func decodeSize(raw json.RawMessage) (int64, error) {
	size, err := units.ParseBytes(strings.Trim(string(raw), `"`))
	if err != nil || size == 0 {
		return 0, fmt.Errorf(`got %.40s, want a size such as "512MiB"`, raw)
	}
	return int64(size), nil
}

func decodeDuration(raw json.RawMessage) (time.Duration, error) {
	d, err := time.ParseDuration(strings.Trim(string(raw), `"`))
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`got %.40s, want the length of a stage, such as "5m"`, raw)
	}
	return d, nil
}
