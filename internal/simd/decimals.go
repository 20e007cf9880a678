package simd

// MaxDecimalBytes is the size of the longest text that ParseDecimals reads.
const MaxDecimalBytes = 16

// Form is how a decimal is written: twice the count of digits after its mark, plus one if its last digit is 0.
type Form uint8

// NoDecimal is above the form of any decimal.
const NoDecimal Form = 2 * MaxDecimalBytes

// Places returns the count of digits after the mark.
func (f Form) Places() int { return int(f / 2) }

// EndsInZero reports whether the last digit is 0.
func (f Form) EndsInZero() bool { return f%2 == 1 }

// Decimal is a number's digits without its mark.
type Decimal struct {
	Coefficient int64
	Form        Form
}

// ParseDecimals reads the spans that hold a minus or none, digits with no needless zero before them, and perhaps
// the mark and more digits. It gives NoDecimal for any other, for minus zero, for a span that is not within the
// text, and for one that ends in the text's first 15 bytes. The mark must be no digit.
func ParseDecimals(dst []Decimal, text string, spans []Span, mark byte) {
	dst = dst[:len(spans)]
	if hasAVX2 && len(text) >= MaxDecimalBytes {
		parseDecimalsAVX2(dst, text, spans, mark, &tablesOfDecimals)
	} else {
		parseDecimalsPortable(dst, text, spans, mark)
	}
}

func parseDecimalsPortable(dst []Decimal, text string, spans []Span, mark byte) {
	for i, s := range spans {
		dst[i] = Decimal{Form: NoDecimal}
		if s.From < s.To && s.To-s.From <= MaxDecimalBytes && s.To >= MaxDecimalBytes && uint(s.To) <= uint(len(text)) {
			dst[i] = parseDecimal(text[s.From:s.To], mark)
		}
	}
}

func parseDecimal(s string, mark byte) Decimal {
	sign := int64(1)
	if s[0] == '-' {
		sign, s = -1, s[1:]
	}
	var n int64
	whole, places := len(s), 0
	for i := range len(s) {
		switch c := s[i]; {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == mark && places == 0 && i+1 < len(s):
			whole, places = i, len(s)-i-1
		default:
			return Decimal{Form: NoDecimal}
		}
	}
	if whole == 0 || whole > 1 && s[0] == '0' || n == 0 && sign < 0 {
		return Decimal{Form: NoDecimal}
	}
	form := Form(2 * places)
	if s[len(s)-1] == '0' {
		form++
	}
	return Decimal{sign * n, form}
}

// decimalTables are for the 16 bytes that end with a number.
type decimalTables struct {
	// keep[n:] is the mask of the last n.
	keep [2 * MaxDecimalBytes]byte
	// closeGap[i] is the shuffle that drops byte i, and moves up those before it. The last drops none.
	closeGap [MaxDecimalBytes + 1][MaxDecimalBytes]int8
	// after counts the bytes after each.
	after [MaxDecimalBytes]byte
	// guesses has one for each count of places.
	guesses [MaxDecimalBytes - 1]guess
}

// guess is for numbers with no minus, and so many places.
type guess struct {
	// isMark is a mask. A byte is wrong if its value as a digit, or its difference from the mark, reaches 0x80 with excess added.
	isMark, excess [MaxDecimalBytes]byte
	// firstIn is the size of a number that starts at each byte, or 0 where one may start with a zero.
	firstIn  [MaxDecimalBytes]byte
	closeGap [MaxDecimalBytes]int8
	// leastBytes and form are wide enough to be loaded as they are.
	leastBytes, form uint64
}

var tablesOfDecimals = func() (t decimalTables) {
	for i := range MaxDecimalBytes {
		t.keep[MaxDecimalBytes+i], t.after[i] = 0xFF, byte(MaxDecimalBytes-1-i)
		for gap := range t.closeGap {
			t.closeGap[gap][i] = int8(i)
			if i <= gap && gap < MaxDecimalBytes {
				t.closeGap[gap][i]--
			}
		}
	}
	for places := range MaxDecimalBytes - 1 {
		g, mark := &t.guesses[places], MaxDecimalBytes
		for i := range MaxDecimalBytes {
			g.excess[i], g.firstIn[i] = 0x7F-9, byte(MaxDecimalBytes-i)
		}
		if places > 0 {
			mark -= places + 1
			g.isMark[mark], g.excess[mark] = 0xFF, 0x7F
		}
		g.firstIn[mark-1], g.closeGap = 0, t.closeGap[mark]
		g.leastBytes, g.form = uint64(MaxDecimalBytes-mark+1), uint64(2*places)
	}
	return t
}()
