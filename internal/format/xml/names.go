package xml

import (
	"encoding/xml"
	"fmt"
	"strings"
	"unicode/utf8"
)

// nameSpeller spells field names as XML names. It remembers the role of each character past ASCII.
type nameSpeller map[rune]nameRole

// nameRole is where a character may stand in an XML name.
type nameRole uint8

const (
	nowhere nameRole = iota
	afterFirst
	anywhere
)

// emptyName stands for the empty name.
const emptyName = "_x_"

// of returns name with each character that may not stand there written as SQL/XML writes it:
// _x0020_ for a space. Names that differ stay different.
func (n nameSpeller) of(name string) string {
	if name == "" {
		return emptyName
	}
	var spelled []byte
	from := 0
	for i, r := range name {
		role := n.role(r)
		reserved := i == 0 && (name == "xmlns" || name == emptyName) || r == '_' && looksEscaped(name[i:])
		if reserved || role == nowhere || role == afterFirst && i == 0 {
			_, size := utf8.DecodeRuneInString(name[i:])
			spelled = fmt.Appendf(spelled, "%s_x%04X_", name[from:i], r)
			from = i + size
		}
	}
	if from == 0 {
		return name
	}
	return string(spelled) + name[from:]
}

func looksEscaped(s string) bool {
	return len(s) >= 6 && s[1] == 'x' && strings.Trim(s[2:6], "0123456789ABCDEFabcdef") == ""
}

func (n nameSpeller) role(r rune) nameRole {
	switch {
	case r == '_' || r|0x20 >= 'a' && r|0x20 <= 'z':
		return anywhere
	case r == '-' || r == '.' || r >= '0' && r <= '9':
		return afterFirst
	case r < utf8.RuneSelf || r > 0xFFFF:
		return nowhere
	}
	role, ok := n[r]
	if !ok {
		// encoding/xml has the tables of XML 1.0's fourth edition, which all parsers accept,
		// but shows them only by parsing.
		if parsesAsName(string(r)) {
			role = anywhere
		} else if parsesAsName("a" + string(r)) {
			role = afterFirst
		}
		n[r] = role
	}
	return role
}

func parsesAsName(name string) bool {
	_, err := xml.NewDecoder(strings.NewReader("<" + name + "/>")).RawToken()
	return err == nil
}
