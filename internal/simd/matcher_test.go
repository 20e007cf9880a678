package simd

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// listMatcher takes lines such as [1,"a",true], and keeps the last bare value and the last string.
func listMatcher(marks int) *Matcher {
	m := NewMatcher(2, marks)
	opened, afterBare, afterText := m.NewState(), m.NewState(), m.NewState()
	m.Add(Start, Step{"[", Literal, NoColumn, 0, opened})
	for from, gap := range map[State]string{opened: "", afterBare: ",", afterText: `",`} {
		m.Add(from, Step{gap, Bare, 0, 1, afterBare})
		m.Add(from, Step{gap + `"`, Text, 1, 2, afterText})
		m.Add(from, Step{strings.TrimSuffix(gap, ",") + "]\n", End, NoColumn, 0, Start})
	}
	return m
}

// compareMatchers goes on after each line that does not match.
func compareMatchers(t *testing.T, text string, marks int) (matched int) {
	t.Helper()
	got, want := listMatcher(marks), listMatcher(marks)
	want.steps = got.steps
	got.Reset(0, MaxRecords)
	want.Reset(0, MaxRecords)
	for {
		first := got.Records()
		got.Match(text, MaxRecords)
		want.matchPortable(text, MaxRecords)
		if got.starts != want.starts || got.Records() != want.Records() {
			t.Fatalf("in %q, got %d records, want %d", text, got.Records(), want.Records())
		}
		for i := first; i < got.Records(); i++ {
			if !slices.Equal(got.Trail(i), want.Trail(i)) || got.Column(0)[i] != want.Column(0)[i] || got.Column(1)[i] != want.Column(1)[i] {
				t.Fatalf("record %d of %q differs", i, text)
			}
			matched++
		}
		at := got.StartOf(got.Records())
		n := strings.IndexByte(text[at:], '\n')
		if n < 0 || got.Records() == MaxRecords {
			return matched
		}
		got.Skip(at + n + 1)
		want.Skip(at + n + 1)
	}
}

func drawLists(random *rand.Rand) string {
	join := func(most int, pieces ...string) (s string) {
		for range 1 + random.IntN(most) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	var b strings.Builder
	for range random.IntN(300) {
		bare := join(3, "0", "1", "29", "-", ".5", ".", "e", "E+", "e-1", "123456789012345", "true", "false", "null", "nalse", "/", ":")
		text := join(4, "", "a", "é", `\"`, `\\`, `\n`, `\u00Fa`, `\u0g00`, `\`, "\x1f", " ", "!", "\x02", strings.Repeat("x", random.IntN(70)))
		b.WriteString("[" + join(1, bare, `"`+text+`"`, `1,"`+text+`",`+bare, "") + "]\n")
	}
	return b.String()[:b.Len()-random.IntN(min(b.Len(), 9)+1)]
}

func TestMatchersAgree(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		matched += compareMatchers(t, guarded(t, drawLists(random)), []int{0, 50, 5000}[random.IntN(3)])
	}
	if matched < 5000 {
		t.Errorf("only %d records match", matched)
	}
}

func FuzzMatchers(f *testing.F) {
	f.Add(strings.Repeat(`[-1.5e+10,"a\n\u00e9",true,null,false,0]`+"\n", 5), uint8(0))
	f.Fuzz(func(t *testing.T, text string, marks uint8) { compareMatchers(t, guarded(t, text), int(marks)) })
}
