package csv

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
)

// formulaSigns begin a formula. Spreadsheets for East Asia take the full-width and small forms too.
const formulaSigns = "=+-@＝＋－＠﹦﹢﹣﹫"

// looksLikeFormula reports whether a spreadsheet might run a cell's text. A number or a lone sign it would not.
func looksLikeFormula(text string) bool {
	first := format.ByteAt(text, 0)
	if !mayBeFormula(first) || len(text) < 2 {
		return false
	}
	visible := strings.TrimLeftFunc(text, isInvisible)
	sign, size := utf8.DecodeRuneInString(visible)
	signed := len(visible) > size && strings.ContainsRune(formulaSigns, sign)
	return (signed || first == '\t' || first == '\r') && !format.IsRespelledNumber(text)
}

// mayBeFormula goes by the first byte.
func mayBeFormula(first byte) bool {
	return first <= '-' || first >= 0x7F || first == '=' || first == '@'
}

// isInvisible reports whether an import may trim r from the start of a cell.
func isInvisible(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf) }
