package expr

import "testing"

func commonExpressions() []string {
	return []string{
		"n < 400", `s == "click"`, `zip == "007" or n != count`, "n > 1 and not yes", "price * n + 1", "round(price / n, 2)",
		"lower(s)", `concat(s, "-", n, n + 1)`, "words(lower(s))", `s in ["a", "b"]`, `n in [1, 2, "x"]`, `s contains "x"`,
		"hour(ts)", "ts - local", "time(ts)", "time(ts) + 60", `format_time(ts, "%F")`, "map(xs, # / len(xs) + xs[#index])",
		`split(s, ",")[1]`, "user.home.city ?? s",
	}
}

func TestCommonExpressionsDoNotAllocate(t *testing.T) {
	s := sampleRecord(t)
	for _, source := range commonExpressions() {
		eval, e := s.mustCompile(t, source), s.env()
		if n := testing.AllocsPerRun(20, func() { e.Reset(); eval(e) }); n != 0 || e.Err() != nil {
			t.Errorf("%s allocates %v times, with the error %v", source, n, e.Err())
		}
	}
}

func BenchmarkEval(b *testing.B) {
	s := sampleRecord(b)
	for _, source := range commonExpressions() {
		eval, e := s.mustCompile(b, source), s.env()
		b.Run(source, func(b *testing.B) {
			for b.Loop() {
				e.Reset()
				eval(e)
			}
		})
	}
}
