package wire

import (
	"encoding/base32"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Neither marker can begin a percent-escape.
const (
	emptyName    = "%empty"
	packedMarker = "%_"
)

// maxEscapedBytes leaves room for a number and an extension in a file name of 255 bytes.
const maxEscapedBytes = 240

// Escape spells an output's name as one NATS subject token and one file name on any system.
// Names that differ stay different.
//
// Letters and digits of any script, '-' and '_' stand for themselves, and other bytes are %XX, as
// is the first letter of a name that Windows reserves. The empty name is "%empty". A name that
// would grow too long for a file is "%_" and its base32, which is short enough for 128 bytes.
func Escape(name string) string {
	if name == "" {
		return emptyName
	}
	escaped := make([]byte, 0, len(name))
	for i := 0; i < len(name); {
		r, size := utf8.DecodeRuneInString(name[i:])
		if standsForItself(r) && (i > 0 || !isWindowsDevice(name)) {
			escaped = append(escaped, name[i:i+size]...)
		} else {
			for _, c := range []byte(name[i : i+size]) {
				escaped = fmt.Appendf(escaped, "%%%02X", c)
			}
		}
		i += size
	}
	if len(escaped) > maxEscapedBytes {
		return packedMarker + strings.TrimRight(base32.StdEncoding.EncodeToString([]byte(name)), "=")
	}
	return string(escaped)
}

// Unescape is the inverse of Escape.
func Unescape(s string) (string, error) {
	if s == emptyName {
		return "", nil
	}
	name, err := url.PathUnescape(s)
	if packed, ok := strings.CutPrefix(s, packedMarker); ok {
		var bytes []byte
		bytes, err = base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(packed)
		name = string(bytes)
	}
	if err != nil || name == "" {
		return "", fmt.Errorf("%q is not an escaped output name", s)
	}
	return name, nil
}

func standsForItself(r rune) bool {
	return r == '-' || r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// isWindowsDevice reports whether Windows takes name for a device, whatever extension follows.
func isWindowsDevice(name string) bool {
	if len(name) != 3 && len(name) != 4 {
		return false
	}
	switch strings.ToUpper(name[:3]) {
	case "CON", "PRN", "AUX", "NUL":
		return len(name) == 3
	case "COM", "LPT":
		return len(name) == 4 && '0' <= name[3] && name[3] <= '9'
	}
	return false
}
