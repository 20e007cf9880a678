package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/record"
)

func numbersUpTo(n int64) record.Value {
	var encoded []byte
	for i := range n {
		encoded = record.Append(encoded, record.Int(i))
	}
	return record.ListOf(string(encoded))
}

func TestBuiltBytesAreBounded(t *testing.T) {
	s := &testScope{}
	s.set("big", record.TextOf(strings.Repeat("a", 1<<16)))
	s.set("quoted", record.TextOf(`"`+strings.Repeat("a", 1<<16)+`"`))
	s.set("xs", numbersUpTo(1<<14))
	for _, source := range []string{`replace(big, "a", big)`, "join(xs, big)", "map(xs, big)", "ngrams(xs, 8000)",
		`any(xs, concat(big, #) == "")`, `extract_all(big, "((a))")`, `replace_matches(big, "a{99}", big)`,
		`any(xs, parse_json(#index < 0 ? "" : quoted) == 0)`, `any(xs, url(#index < 0 ? "" : big) == 0)`} {
		// Most of the allowance is spent already, which keeps the test quick.
		e := s.env()
		e.builtBytes = MaxBuiltBytes - 4<<20
		s.mustCompile(t, source)(e)
		if !errors.Is(e.Err(), errTooLarge) || cap(e.draft) > maxBlockBytes {
			t.Errorf("%s gives %v, and holds on to %d bytes", source, e.Err(), cap(e.draft))
		}
		e.Reset()
		if s.mustCompile(t, "len(upper(big)) > 0")(e).IsNull() {
			t.Errorf("the next record after %s gives %v", source, e.Err())
		}
	}
	s.check(t, Options{}, `replace(big, "a", big)`, "reject: more than 64 MiB")
}

func TestVisitsAreBounded(t *testing.T) {
	s := &testScope{}
	s.set("xs", numbersUpTo(1000))
	for _, source := range []string{"filter(xs, -# in xs)", "map(xs, list_sum(xs[#:]))"} {
		e := s.env()
		e.visits = MaxVisits - 10_000
		s.mustCompile(t, source)(e)
		if !errors.Is(e.Err(), errTooLong) {
			t.Errorf("%s gives %v", source, e.Err())
		}
	}
}

// With a pass over the list for each element, this would take minutes.
func TestLoopsTakeOnePass(t *testing.T) {
	const elements = 2000
	s := &testScope{}
	s.set("o", record.ObjectOf(string(record.AppendField(nil, "xs", numbersUpTo(elements)))))
	e := s.env()
	v := s.mustCompile(t, "all(o.xs, o.xs[#index] == # and o.xs[-#-1] + # == len(o.xs) - 1 and o.xs[#:#+1] == [#])")(e)
	// Each of the three lookups indexes the list once, and len counts it once.
	if !v.IsTrue() || e.visits != elements || e.skips != 4*elements {
		t.Errorf("got %s after visiting %d elements and passing over %d; want %d and %d", v, e.visits, e.skips, elements, 4*elements)
	}
}

func TestNestingIsBounded(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	s := sampleRecord(t)
	s.set("deep", s.mustCompile(t, nested(record.MaxDepth-1, "n"))(s.env()))
	s.check(t, Options{}, "len(map(deep, #))", "1")
	for _, source := range []string{"[deep]", "{a: deep}", "map(xs, deep)", "ngrams(deep, 1)"} {
		s.check(t, Options{}, source, "reject: more than 128 deep")
	}
	s.check(t, Options{}, nested(record.MaxDepth, ""), "refuse: 0 more than 128 deep")
}

func TestSizeIsBounded(t *testing.T) {
	chain := "n"
	for range 60 {
		chain = "1 < (" + chain + ") < 2"
	}
	for _, source := range []string{chain, strings.Repeat("n+", maxNodes) + "n", strings.Repeat("(", 1<<15)} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), "limit") && !strings.Contains(err.Error(), "maximum") {
			t.Errorf("%.30s… gives %v", source, err)
		}
	}
}
