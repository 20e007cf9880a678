package ops_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

// The slots of these tests: the field x, and two that steps write.
const (
	x record.Slot = iota
	first
	second
	slots
)

// scope has the fields x and first.
type scope struct{}

func (scope) Field(path []string) (*expr.Node, error) {
	return expr.Slot(map[string]record.Slot{"x": x, "first": first}[path[0]]), nil
}

func (scope) Call(string, []*expr.Node) (*expr.Node, bool, error) { return nil, false, nil }
func (scope) Callable() []string                                  { return nil }

func compile(source string) expr.Eval {
	parsed, err := expr.Parse(source)
	if err == nil {
		parsed, err = expr.Resolve(parsed, scope{}, expr.Options{})
	}
	if err != nil {
		panic(err)
	}
	eval, err := expr.Compile(parsed, expr.Options{})
	if err != nil {
		panic(err)
	}
	return eval
}

func valueOf(source string) record.Value { return compile(source)(&expr.Env{}) }

// chain runs steps, and is their Sink.
type chain struct {
	*ops.Env
	run  ops.Run
	rows []string
}

func chained(all []ops.Step) ops.Run {
	run := ops.Exit(0)
	for _, step := range slices.Backward(all) {
		run = step(run)
	}
	return run
}

func newChain(all ...ops.Step) *chain {
	c := &chain{run: chained(all)}
	c.Env = ops.NewEnv(int(slots), c)
	return c
}

func (c *chain) Push(env *expr.Env) {
	written := slices.DeleteFunc(slices.Clone(env.Slots[first:]), record.Value.Missing)
	var texts []string
	for _, v := range written {
		texts = append(texts, string(record.AppendText(nil, v)))
	}
	c.rows = append(c.rows, "("+strings.Join(texts, " ")+")")
}

// send returns what the steps wrote in each row that a record made, or why it was rejected.
func (c *chain) send(v record.Value) string {
	c.Begin()
	c.Slots[x], c.rows = v, nil
	c.run(c.Env)
	switch {
	case c.Err() != nil:
		return c.Err().Error()
	case c.Late:
		return "late at " + c.LateTime.UTC().Format("15:04:05.999999999")
	}
	return strings.Join(c.rows, "")
}

// gives sends the value of each expression, and checks what comes of it.
func (c *chain) gives(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if got := c.send(valueOf(source)); got != want {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
}

func TestFilterTreatsNullAsFalse(t *testing.T) {
	newChain(ops.Set(first, compile("x * 2")), ops.Filter(compile("first > 2"))).gives(t, map[string]string{"2": "(4)", "1": "", "null": ""})
}

func TestExplode(t *testing.T) {
	newChain(ops.Explode(first, compile("x"))).gives(t, map[string]string{
		`[1, "a", null, [2]]`: "(1)(a)()([2])", "[]": "", "null": "",
		`"a b"`: `explode needs a list, and "a b" is text`,
	})
	newChain(ops.Explode(first, compile("x")), ops.Explode(second, compile("x"))).gives(t, map[string]string{"[1, 2]": "(1 1)(1 2)(2 1)(2 2)"})
}

func TestNoRowIsStagedAfterAFailure(t *testing.T) {
	c := newChain(ops.Explode(first, compile("x")), ops.Set(second, compile("first + 1")))
	c.send(valueOf(`[1, "a", 3]`))
	if c.Err() == nil || len(c.rows) != 1 {
		t.Errorf("the rows are %v, and the error is %v", c.rows, c.Err())
	}
}

type discard struct{}

func (discard) Push(*expr.Env) {}

func TestStepsAllocateNothing(t *testing.T) {
	run := chained([]ops.Step{
		ops.Explode(first, compile("x")), ops.Filter(compile("first > 0")), ops.Count(0, compile("first")),
		ops.Bloom(compile("first"), listOf(t, 0.01, true, "1", "2"), true), ops.PartitionByValue(second, compile("first")),
	})
	env, counters := ops.NewEnv(int(slots), discard{}), make([]ops.Counter, 1)
	env.Slots[x] = valueOf("[1, 2, 3]")
	if n := testing.AllocsPerRun(100, func() {
		env.Begin()
		run(env)
		env.ApplyCounts(counters)
	}); n != 0 {
		t.Errorf("a record takes %v allocations", n)
	}
}
