package resp

import (
	"math"
	"strconv"
)

// parseDigits is strconv.ParseUint for bytes. Its errors are strconv's
// ErrSyntax and ErrRange, bare.
func parseDigits(b []byte) (uint64, error) {
	if len(b) == 0 {
		return 0, strconv.ErrSyntax
	}
	const safeDigits = 19
	var n uint64
	var err error
	for i, c := range b {
		digit := uint64(c - '0')
		if digit > 9 {
			return 0, strconv.ErrSyntax
		}
		if i >= safeDigits && n > (math.MaxUint64-digit)/10 {
			err = strconv.ErrRange
		}
		n = n*10 + digit
	}
	return n, err
}

func cutSign(b []byte) (digits []byte, negative bool) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[1:], b[0] == '-'
	}
	return b, false
}

// parseInt is strconv.ParseInt for bytes, with the errors of parseDigits.
func parseInt(b []byte, bits uint) (int64, error) {
	digits, negative := cutSign(b)
	n, err := parseDigits(digits)
	limit := uint64(1) << ((bits - 1) & 63)
	switch {
	case err != nil:
		return 0, err
	case negative && n <= limit:
		return int64(-n), nil
	case !negative && n < limit:
		return int64(n), nil
	}
	return 0, strconv.ErrRange
}

// isInteger says whether b spells an integer of any size.
func isInteger(b []byte) bool {
	digits, _ := cutSign(b)
	for _, c := range digits {
		if c-'0' > 9 {
			return false
		}
	}
	return len(digits) > 0
}
