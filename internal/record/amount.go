package record

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxAmountBytes is more than any amount with a currency or a percent sign takes.
const maxAmountBytes = 64

// currencyCodes are those in wide use. Any three capitals would take in flights and part numbers.
const currencyCodes = "AED ARS AUD BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR " +
	"NGN NOK NZD PEN PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"

const amountSpaces = " \t\u00a0\u202f"

// IsMissingMark reports whether text is blank, or one of the usual marks for a missing number.
func IsMissingMark(s string) bool {
	const longest = len("#N/A")
	if s = strings.TrimSpace(s); len(s) > longest {
		return false
	}
	for _, mark := range [...]string{"", "-", "NA", "N/A", "NaN", "null", "#N/A", `\N`} {
		if strings.EqualFold(s, mark) {
			return true
		}
	}
	return false
}

// ParseAmount returns the number that text spells, bare or as an amount: with a percent sign, or with a
// currency and perhaps a scale, as in $98.8K. Round brackets make an amount negative.
//
// mark is the decimal mark where both would fit. If it is 0, that is a point, but a comma before a
// currency's sign, as in 1.240 €.
func ParseAmount(s string, mark byte) (Value, bool) {
	if n, ok := parseEitherMark(s, mark, false); ok || len(s) > maxAmountBytes || !mayHaveUnit(s) {
		return n.Shortest(), ok
	}
	a := amount{rest: strings.Trim(s, amountSpaces)}
	if n := len(a.rest); n > 2 && a.rest[0] == '(' && a.rest[n-1] == ')' {
		a.rest, a.signed, a.negative = a.rest[1:n-1], true, true
	}
	a.cutSign()
	switch {
	case a.cutSuffix("%"):
	case a.cutLeadingCurrency():
		a.cutSign()
		a.cutScale()
	case a.cutTrailingCurrency(&mark):
		a.cutScale()
	default:
		return Value{}, false
	}
	if a.rest == "" || !isDigit(a.rest[0]) && a.rest[0] != '.' {
		return Value{}, false
	}
	n, ok := parseEitherMark(a.rest, mark, true)
	if !ok {
		return Value{}, false
	}
	if a.negative {
		n = Negate(n)
	}
	if a.scale == 0 {
		return n.Shortest(), true
	}
	n, err := Multiply(n, Int(powersOfTen[a.scale]))
	return n, err == nil
}

// mayHaveUnit rules out ids and addresses in one pass: they have no currency and no percent sign.
func mayHaveUnit(s string) bool {
	capitals := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '$' || c == '%' || c >= utf8.RuneSelf:
			return true
		case c < 'A' || c > 'Z':
			capitals = 0
		case capitals == len("USD")-1:
			return true
		default:
			capitals++
		}
	}
	return strings.Contains(s, "kr")
}

// parseEitherMark tries mark, and then the other. Points alone group digits only in an amount, since
// 192.168.100.200 is no number.
func parseEitherMark(s string, mark byte, isAmount bool) (Value, bool) {
	commaMayFit := strings.IndexByte(s, ',') >= 0 || isAmount || strings.Count(s, ".") == 1
	if mark == ',' && commaMayFit {
		if n, ok := ParseNumber(s, ','); ok {
			return n, true
		}
	}
	n, ok := ParseNumber(s, '.')
	if ok || mark == ',' || !commaMayFit {
		return n, ok
	}
	return ParseNumber(s, ',')
}

// amount is text whose signs are being cut off.
type amount struct {
	rest             string
	signed, negative bool
	// scale is a power of ten.
	scale int
}

func (a *amount) cutPrefix(prefix string) bool {
	rest, found := strings.CutPrefix(a.rest, prefix)
	a.rest = strings.TrimLeft(rest, amountSpaces)
	return found
}

func (a *amount) cutSuffix(suffix string) bool {
	rest, found := strings.CutSuffix(a.rest, suffix)
	a.rest = strings.TrimRight(rest, amountSpaces)
	return found
}

func (a *amount) cutSign() {
	if !a.signed {
		a.negative = a.cutPrefix("-") || a.cutPrefix("−")
		a.signed = a.negative || a.cutPrefix("+")
	}
}

func isCurrencyCode(s string) bool {
	return len(s) == 3 && 'A' <= s[0] && s[0] <= 'Z' && strings.Index(currencyCodes, s)%4 == 0
}

// cutLeadingCurrency takes $, US$ or USD.
func (a *amount) cutLeadingCurrency() bool {
	letters := len(a.rest) - len(strings.TrimLeft(a.rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	if sign, size := utf8.DecodeRuneInString(a.rest[letters:]); letters <= 3 && unicode.Is(unicode.Sc, sign) {
		return a.cutPrefix(a.rest[:letters+size])
	}
	return isCurrencyCode(a.rest[:letters]) && !strings.HasPrefix(a.rest[letters:], "-") && a.cutPrefix(a.rest[:letters])
}

// cutTrailingCurrency sets a mark that is 0 to a comma, if it takes a sign of the kind that goes with one.
func (a *amount) cutTrailingCurrency(mark *byte) bool {
	if code := a.rest[max(len(a.rest)-3, 0):]; isCurrencyCode(code) {
		return a.cutSuffix(code)
	}
	sign, size := utf8.DecodeLastRuneInString(a.rest)
	if !unicode.Is(unicode.Sc, sign) && sign != '円' && sign != '元' {
		return a.cutSuffix("kr") || a.cutSuffix("zł") || a.cutSuffix("Kč")
	}
	if *mark == 0 && strings.ContainsRune("€₽₺₫₴", sign) {
		*mark = ','
	}
	return a.cutSuffix(a.rest[len(a.rest)-size:])
}

func (a *amount) cutScale() {
	word := a.rest[len(strings.TrimRightFunc(a.rest, unicode.IsLetter)):]
	switch strings.ToLower(word) {
	case "k", "thousand":
		a.scale = 3
	case "m", "mm", "mn", "million":
		a.scale = 6
	case "b", "bn", "billion":
		a.scale = 9
	case "t", "tn", "trillion":
		a.scale = 12
	default:
		return
	}
	a.cutSuffix(word)
}
