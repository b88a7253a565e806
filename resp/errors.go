package resp

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNull reports a null reply, such as GET gives for a missing key, when the
// destination is of a type that cannot be nil.
var ErrNull error = nullError{}

type nullError struct{}

func (nullError) Error() string { return "resp: null reply" }
func (nullError) inStep() bool  { return true }

// A ServerError is an error reply. One that is inside an array or map, as
// after EXEC, comes wrapped in a [FieldError].
type ServerError struct {
	// Message is the server's text, such as "WRONGTYPE Operation against …".
	Message string
}

func (e *ServerError) Error() string { return e.Message }
func (*ServerError) inStep() bool    { return true }

// A FieldError reports the first value in a reply that does not fit its
// destination. That value is left zero, and the rest of the reply is decoded. If a
// decoding method fails or panics, Err says so.
type FieldError struct {
	// Path leads to the value by hash fields and array positions, as in
	// "[2].likes". It is empty for the reply itself.
	Path string
	Err  error
}

func (e *FieldError) Error() string {
	if e.Path == "" {
		return "resp: " + e.Err.Error()
	}
	return "resp: field " + e.Path + ": " + e.Err.Error()
}

func (e *FieldError) Unwrap() error { return e.Err }
func (*FieldError) inStep() bool    { return true }

// under puts a step in front of the error's path.
func (e *FieldError) under(step string) *FieldError {
	if e.Path != "" && !strings.HasPrefix(e.Path, "[") {
		step += "."
	}
	e.Path = step + e.Path
	return e
}

// A FramingError means that the end of a reply was not found: the input is not
// RESP, is over a limit, or could not be read. Input that ends too soon gives one
// that wraps [io.ErrUnexpectedEOF]. The destination is cleared, and nothing more
// can be read from the stream: close the connection.
type FramingError struct {
	Err error
}

func (e *FramingError) Error() string {
	return "resp: " + e.Err.Error() + " (no more replies can be read; close the connection)"
}

func (e *FramingError) Unwrap() error { return e.Err }
func (*FramingError) inStep() bool    { return false }

// InStep reports whether the next reply can be read after a call of Decode or
// Read that returned err, which may be nil.
func InStep(err error) bool {
	if err == nil {
		return true
	}
	known, ok := errors.AsType[interface {
		error
		inStep() bool
	}](err)
	return ok && known.inStep()
}

// excerpt quotes the start of a server's bytes for an error message.
func excerpt(b []byte) string {
	const most = 40
	if len(b) > most {
		return fmt.Sprintf("%q...", string(b[:most]))
	}
	return fmt.Sprintf("%q", string(b))
}
