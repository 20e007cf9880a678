package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// pieces are what the loops tell apart, and their neighbours.
var pieces = []string{",", `"`, "\n", "\r", "\r\n", "a", " ", "0", "00", "1", "9", "12345", ".", "-", "/", ":", "é", "北", "😀",
	"\u0080", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff", strings.Repeat("x", 70)}

func drawText(random *rand.Rand, pieces []string) string {
	var b strings.Builder
	for range random.IntN(150) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

func compareTwins(t *testing.T, text string) {
	t.Helper()
	if got, want := IsText(text), isTextPortable(text); got != want {
		t.Fatalf("IsText(%q) = %v", text, got)
	}
	if got, want := CountLineEnds(text), countLineEndsPortable(text); got != want {
		t.Fatalf("CountLineEnds(%q) = %d, want %d", text, got, want)
	}
	compareSets(t, text)
	compareDecimals(t, text)
}

func compareSets(t *testing.T, text string) {
	t.Helper()
	sought := [4]byte{',', '"', '\n', 0x80}
	classes := Classify(make([]Classes, len(text)/BlockBytes+1), text, sought)
	twin := make([]Classes, len(text)/BlockBytes)
	classifyPortable(twin, text, &sought)
	if !slices.Equal(twin, classes[:len(twin)]) {
		t.Fatalf("the classes of %q differ", text)
	}
	for k, c := range sought {
		var sets []uint64
		var want []uint32
		for _, block := range classes {
			sets = append(sets, block[k])
		}
		for i := range len(text) {
			if text[i] == c {
				want = append(want, uint32(7+i))
			}
		}
		got := AppendPositions(make([]uint32, 0, len(sets)*BlockBytes), sets, 7)
		if !slices.Equal(got, want) || !slices.Equal(appendPositionsPortable(nil, sets, 7), want) {
			t.Fatalf("%q is in %q at %v, want %v", c, text, got, want)
		}
	}
}

func compareDecimals(t *testing.T, text string) {
	t.Helper()
	spans := []Span{{5, 1 << 31}, {1<<32 - 1, 20}}
	for to := max(len(text)-40, 0); to <= len(text)+1; to++ {
		for from := max(to-MaxDecimalBytes-2, 0); from <= to+1; from++ {
			spans = append(spans, Span{uint32(from), uint32(to)})
		}
	}
	compareSpans(t, text, spans)
	spans = spans[:0]
	from := uint32(0)
	for cell := range strings.SplitSeq(text, ",") {
		to := from + uint32(len(cell))
		spans, from = append(spans, Span{from, to}), to+1
	}
	compareSpans(t, text, spans)
}

func compareSpans(t *testing.T, text string, spans []Span) {
	t.Helper()
	got, want := make([]Decimal, len(spans)), make([]Decimal, len(spans))
	ParseDecimals(got, text, spans, '.')
	parseDecimalsPortable(want, text, spans, '.')
	for i, s := range spans {
		if got[i] != want[i] {
			t.Fatalf("%v of %q is %v, want %v", s, text, got[i], want[i])
		}
	}
}

func TestTwinsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		compareTwins(t, guarded(t, drawText(random, pieces)))
		compareDecimals(t, drawText(random, []string{"0", "1", "9", "87654", ".", "-"}))
	}
}

func TestColumnsOfOneFormAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text []byte
		places := random.IntN(MaxDecimalBytes)
		for range random.IntN(60) {
			n := float64(random.Int64N(1<<(1+random.IntN(55-3*places)))) / math.Pow10(random.IntN(places+1))
			text = append(strconv.AppendFloat(text, n, 'f', places, 64), ',')
			if random.IntN(20) == 0 {
				text[max(len(text)-2-random.IntN(MaxDecimalBytes), 0)] = ",0.-/:\x80"[random.IntN(7)]
			}
		}
		compareDecimals(t, guarded(t, string(text)))
	}
}

func TestEveryShortSequenceIsJudgedAsUTF8(t *testing.T) {
	edges := []byte{0, 1, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xEF, 0xF0, 0xF1, 0xF4, 0xF5, 0xFF}
	for _, at := range []int{0, 1, 2, 33, 64, 65, 135, 136} {
		text := []byte(strings.Repeat("a", 140))
		for n := range len(edges) * len(edges) * len(edges) * len(edges) {
			for i := range 4 {
				text[at+i], n = edges[n%len(edges)], n/len(edges)
			}
			if s := string(text); IsText(s) != isTextPortable(s) {
				t.Fatalf("% x at %d is judged wrongly", text[at:at+4], at)
			}
		}
	}
}

func FuzzTwins(f *testing.F) {
	f.Add(strings.Join(pieces, "") + ",-12.50,0.5,1234567890123456")
	f.Fuzz(func(t *testing.T, text string) { compareTwins(t, guarded(t, text)) })
}
