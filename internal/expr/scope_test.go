package expr

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/record"
)

// testScope has the fields of one record, and an aggregate sum(x) that gives x.
type testScope struct {
	names  []string
	values []record.Value
}

func (s *testScope) Field(path []string) (*Node, error) {
	slot := slices.Index(s.names, path[0])
	if slot < 0 {
		return nil, fmt.Errorf("unknown field %q", path[0])
	}
	return Slot(record.Slot(slot), path[1:]...), nil
}

func (s *testScope) Call(name string, args []*Node) (*Node, bool, error) {
	if name != "sum" {
		return nil, false, nil
	}
	if len(args) != 1 {
		return nil, true, errors.New("sum takes one argument")
	}
	resolved, err := Resolve(args[0], s, Options{})
	return resolved, true, err
}

func (*testScope) Callable() []string { return []string{"sum"} }

func (s *testScope) set(name string, v record.Value) {
	s.names, s.values = append(s.names, name), append(s.values, v)
}

func (s *testScope) env() *Env {
	return &Env{Slots: s.values, Subject: "web.hits", Headers: map[string][]string{"Trace-Id": {"first", "second"}, "trace-id": {"small"}}}
}

func (s *testScope) compile(source string, o Options) (Eval, error) {
	x, err := Parse(source)
	if err != nil {
		return nil, err
	}
	return s.compileTree(x, o)
}

// compileTree goes by way of the stored form, as jobs do.
func (s *testScope) compileTree(x *Node, o Options) (Eval, error) {
	resolved, err := Resolve(x, s, o)
	if err == nil {
		resolved, err = unflatten(resolved.appendFlat(nil))
	}
	if err != nil {
		return nil, err
	}
	return Compile(resolved, o)
}

func (s *testScope) mustCompile(t testing.TB, source string) Eval {
	t.Helper()
	eval, err := s.compile(source, Options{})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return eval
}

func sampleRecord(t testing.TB) *testScope {
	s := &testScope{}
	for _, field := range [][2]string{
		{"n", "7"}, {"price", "1.50"}, {"zip", "007"}, {"unit price", "2.5"}, {"count", "3"}, {"unix", "1773520200"},
		{"yes", "true"}, {"no", "false"}, {"none", "null"},
		{"s", `"Hello, Wörld"`}, {"digits", `"12"`}, {"城市", `"上海"`}, {"tz", `"Asia/Tokyo"`},
		{"ts", `"2026-03-14T20:30:15Z"`}, {"local", `"2026-03-14 20:00:00"`}, {"us", `"03/04/2026"`},
		{"xs", "[1, 2, 3]"}, {"grid", "[[1, 2], [3]]"}, {"tags", `[{name: "a"}, {name: "b"}]`},
		{"user", `{name: "ann", home: {city: "Oslo"}, age: null}`},
	} {
		s.set(field[0], s.mustCompile(t, field[1])(&Env{}))
	}
	s.set("missing", record.Value{})
	return s
}
