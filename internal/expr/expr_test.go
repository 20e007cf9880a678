package expr

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

type example struct{ source, want string }

func examples(t testing.TB) []example {
	text, err := os.ReadFile("testdata/values.txt")
	if err != nil {
		t.Fatal(err)
	}
	var all []example
	for line := range strings.Lines(string(text)) {
		if source, want, ok := strings.Cut(line, "→"); ok {
			all = append(all, example{strings.TrimSpace(source), strings.TrimSpace(want)})
		}
	}
	return all
}

// check compares an expression's outcome with want, which is written as in testdata/values.txt.
func (s *testScope) check(t *testing.T, o Options, source, want string) {
	t.Helper()
	var got, prefix string
	eval, err := s.compile(source, o)
	if mistake, ok := errors.AsType[*Error](err); ok {
		prefix, got = fmt.Sprintf("refuse: %d ", mistake.Offset), err.Error()
	} else {
		e := s.env()
		v := eval(e)
		if e.Err() != nil {
			prefix, got = "reject: ", e.Err().Error()
		} else if got = v.String(); got == want {
			return
		}
	}
	if part, ok := strings.CutPrefix(want, prefix); prefix == "" || !ok || !strings.Contains(got, part) || strings.Contains(got, "\n") {
		t.Errorf("%.200s\n got %s%.300s\nwant %s", source, prefix, got, want)
	}
}

func TestExamples(t *testing.T) {
	s := sampleRecord(t)
	for _, c := range examples(t) {
		s.check(t, Options{}, c.source, c.want)
	}
}

func TestEveryFunctionHasAnExample(t *testing.T) {
	all := examples(t)
	for _, f := range Functions() {
		if f.Doc == "" || !slices.ContainsFunc(all, func(c example) bool { return strings.Contains(c.source, f.Name+"(") }) {
			t.Errorf("%s lacks a description or an example", f.Signature)
		}
	}
}

func TestTimesFollowTheInput(t *testing.T) {
	s := sampleRecord(t)
	zone, err := times.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	s.set("start", record.TimeIn(0, zone))
	for _, c := range []struct{ format, source, want string }{
		{"", `[hour(ts), hour(local), hour(local, "UTC"), ts - local, time(ts) - 5415 == local]`, "[21,20,19,5415,true]"},
		{"", "start + 60", `"1970-01-01T01:01:00+01:00"`},
		{"%m/%d/%Y", "[month(us), day(ts), time(us)]", `[3,14,"2026-03-03T23:00:00Z"]`},
		{"%Y%m%d%H%M", "[year(202603140830), year(unix)]", "[2026,2026]"},
		{"%Y%m%d%H%M", "year(us)", "reject: is ambiguous"},
		{"unix_ms", "[year(n), year(unix)]", "[1970,2026]"},
	} {
		p, err := times.NewParser(c.format, zone)
		if err != nil {
			t.Fatal(err)
		}
		s.check(t, Options{Zone: zone, Times: p}, c.source, c.want)
	}
}

func TestCompileReportsAllMistakes(t *testing.T) {
	_, err := sampleRecord(t).compile("lowr(a) + sum(b + c) + hour(ts, 'Nowhere')", Options{})
	var offsets []int
	for _, one := range err.(interface{ Unwrap() []error }).Unwrap() {
		if mistake, ok := errors.AsType[*Error](one); ok {
			offsets = append(offsets, mistake.Offset)
		}
	}
	if want := []int{0, 14, 18, 32}; !slices.Equal(offsets, want) {
		t.Errorf("mistakes at %v; want %v:\n%v", offsets, want, err)
	}
}

// spy keeps the arguments of the calls that reach it.
type spy struct {
	testScope
	args []*Node
}

func (s *spy) Call(_ string, args []*Node) (*Node, bool, error) {
	s.args = args
	return Literal(record.Int(1)), true, nil
}

func argumentOf(t *testing.T, call string) *Node {
	t.Helper()
	x, err := Parse(call)
	if err != nil {
		t.Fatal(err)
	}
	var s spy
	if _, err := Resolve(x, &s, Options{}); err != nil || len(s.args) != 1 {
		t.Fatalf("%s reaches the scope with %v: %v", call, s.args, err)
	}
	return s.args[0]
}

func TestAggregatesReachTheScopeAsWritten(t *testing.T) {
	for _, name := range []string{"count", "sum", "min", "max", "first", "last", "median", "list", "set"} {
		for _, arg := range []string{"a", "(a + b) * (c)", "-1.50", `field("x y").z`, "f()", "[]", "xs[1:]", "not a == b",
			"map(xs, #index)", "{a: [b]}", `a ? "é" : g((b))`} {
			if got := argumentOf(t, name+"( "+arg+" )").Written(); got != arg {
				t.Errorf("%s gets %s; want %s", name, got, arg)
			}
		}
	}
}

func TestPathAndConstant(t *testing.T) {
	for source, want := range map[string]string{
		"a": "path a", "a.b?.c": "path a/b/c", `field("x y").z`: "path x y/z", `(a)["b c"]`: "path a/b c",
		"-0.9": "-0.9", `"x"`: `"x"`, "null": "null", "[1, [true]]": "[1,[true]]",
		"a[0]": "", "a + 1": "", "[a]": "", "f(a)": "",
	} {
		x, got := argumentOf(t, "f("+source+")"), ""
		if x.Op == OpField {
			path := x.Path
			got = "path " + strings.Join(path, "/")
		}
		if x.Op == OpLiteral {
			v := x.Value
			got += v.String()
		}
		if got != want {
			t.Errorf("%s is %q; want %q", source, got, want)
		}
	}
}

func TestCondition(t *testing.T) {
	s := sampleRecord(t)
	e := s.env()
	for _, c := range []struct {
		source       string
		holds, fails bool
	}{{"n", false, true}, {"yes", true, false}, {"no", false, false}, {"none", false, false}, {"s", false, true}} {
		e.Reset()
		if got := Condition(s.mustCompile(t, c.source))(e); got != c.holds || (e.Err() != nil) != c.fails {
			t.Errorf("%s gives %v, %v", c.source, got, e.Err())
		}
	}
}

func TestEqualReadsTimesInUTC(t *testing.T) {
	if !Equal(record.TextOf("1970-01-01 00:00:01"), record.TimeOf(1e9)) || Equal(record.TimeOf(0), record.Value{}) {
		t.Error("a time must equal its spelling, and not null")
	}
}

func TestValuesLastUntilResetInEachGoroutine(t *testing.T) {
	s := sampleRecord(t)
	eval := s.mustCompile(t, `join(map(xs, concat(# * n, lower(s[:1]))), "")`)
	var group sync.WaitGroup
	for n := range int64(4) {
		group.Go(func() {
			e := &Env{Slots: slices.Clone(s.values)}
			e.Slots[0] = record.Int(n)
			var all []record.Value
			for range 5000 { // enough to fill several blocks of the arena
				all = append(all, eval(e))
			}
			want := fmt.Sprintf("%dh%dh%dh", n, 2*n, 3*n)
			if i := slices.IndexFunc(all, func(v record.Value) bool { return v.Str() != want }); i >= 0 {
				t.Errorf("value %d became %v; want %s", i, all[i], want)
			}
		})
	}
	group.Wait()
}

func FuzzExpression(f *testing.F) {
	for _, c := range examples(f) {
		f.Add(c.source, "Some _text_ 水")
	}
	s := sampleRecord(f)
	f.Fuzz(func(t *testing.T, source, text string) {
		x, err := Parse(source)
		var eval Eval
		if err == nil {
			if !strings.Contains(source, x.Written()) {
				t.Fatalf("prints as %s", x)
			}
			eval, err = s.compileTree(x, Options{})
		}
		if err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Offset < 0 || mistake.Offset > utf8.RuneCountInString(source) {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		e := &Env{Slots: slices.Clone(s.values)}
		e.Slots[slices.Index(s.names, "s")] = record.Cell(strings.ToValidUTF8(text, ""), '.')
		first := eval(e).String()
		if !utf8.ValidString(first) || len(e.draft) != 0 || len(e.memos) != 0 {
			t.Fatalf("gives %q, and leaves %d bytes and %d memos", first, len(e.draft), len(e.memos))
		}
		e.Reset()
		if eval(e).String() != first {
			t.Fatalf("gives %s only the first time", first)
		}
	})
}
