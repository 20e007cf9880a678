package wire

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/record"
)

// A row's key is its parts, joined by dots. What a bucket cannot store is marked by an = with no two hexadecimal digits after it.
const (
	emptyPart = "="
	nullPart  = "=null"
	// A row whose key another holds has one more part: twinPart, and its number among those rows.
	twinPart = "=n"
	// A key that is too long is cut, and ends in longPart and a hash of all of it.
	longPart = "=long"
)

// MaxRowKeyBytes is the longest key that is stored in a bucket. A subject must fit a line of the NATS protocol.
const MaxRowKeyBytes = 1024

// AppendRowKey writes the key of a row whose identity is some values. With none, it is the DefaultOutput.
func AppendRowKey(dst []byte, parts []record.Value) []byte {
	if len(parts) == 0 {
		return append(dst, DefaultOutput...)
	}
	var room [64]byte
	start := len(dst)
	for i, part := range parts {
		if i > 0 {
			dst = append(dst, '.')
		}
		switch text := record.AppendText(room[:0], part.AsKey()); {
		case part.IsNull():
			dst = append(dst, nullPart...)
		case len(text) == 0:
			dst = append(dst, emptyPart...)
		default:
			dst = AppendKeyPart(dst, record.Borrow(text))
		}
	}
	if len(dst)-start > MaxRowKeyBytes {
		const keptBytes = 64
		dst = fmt.Appendf(dst[:start+keptBytes:start+keptBytes], "_.%s%016x", longPart, xxhash.Sum64(dst[start:]))
	}
	return dst
}

// TwinKey returns the key of a row that shares its own with so many after it in the table's order.
func TwinKey(key string, later int64) string {
	if later == 0 {
		return key
	}
	return key + "." + twinPart + strconv.FormatInt(later+1, 10)
}

// IsTwinKey reports whether another row holds the key that this one has in a bucket.
func IsTwinKey(key string) bool {
	number, found := strings.CutPrefix(key[strings.LastIndexByte(key, '.')+1:], twinPart)
	return found && number != "" && number[0] <= '9'
}

// CheckRowKey returns why a bucket cannot store what AppendRowKey has written, if it cannot.
func CheckRowKey(key string) error {
	for part := range strings.SplitSeq(key, ".") {
		switch {
		case part == nullPart:
			return errors.New("a part of its key is null or missing")
		case part == emptyPart:
			return errors.New("a part of its key is empty text")
		case strings.HasPrefix(part, longPart):
			return fmt.Errorf("its key is longer than the limit of %d bytes", MaxRowKeyBytes)
		}
	}
	return nil
}
