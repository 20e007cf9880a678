package steps

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
)

func runningStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "running", Example: "{by: meter, values: {total: sum(kwh), change: kwh - previous(kwh)}}", OwnInput: true,
			Doc: "Adds to each record values over its key's records so far, itself included. It is a [step that remembers](state.md#running), so live rows need no window or marker.",
			Keys: []plan.Param{
				{Name: "by", Type: plan.Fields, Doc: "The fields that make the key, written as for `select`. By default all records have one."},
				{Name: "values", Required: true, Type: plan.Named, Example: "{total: sum(kwh)}",
					Doc: "Names with their values. Those may use aggregates, the record's fields, earlier values, and `previous(x, n)`: the x of n records before, or of one."},
				{Name: "within", Doc: "Counts only the records of less than this long ago."},
				{Name: "rows", Type: plan.Count, Most: math.MaxInt32, Doc: "Counts only so many of the last records."},
				{Name: "forget", Doc: "Drops a key that has been silent for this long, so that it starts anew."},
				{Name: "whole", Default: "false", Type: plan.Bool, Doc: "Counts all of the key's records in the batch or window, later ones too."},
				{Name: "order", Type: plan.Order, Doc: "Replaces time as the order within a batch or window. It is written as for `sort`."},
			}},
		KeepsRecords:  true,
		Sessions:      resolve.WholeSessions,
		Remembers:     alwaysRemembers,
		ResolveReduce: resolveRunning,
		BuildReduce:   buildRunning,
	}
}

func resolveRunning(s *resolve.Step, r *resolve.Reduction) plan.Args {
	whole, measures := s.Args["whole"].Flag, firstOf(s.Args, "within", "forget")
	by, order := r.In.Group(s.Args["by"], s.Kind), r.In.Order(s.Args["order"], s.Kind)
	waits := whole || len(order.Exprs) > 0
	switch limit := firstOf(s.Args, "within", "rows", "forget"); {
	case whole && limit != "":
		s.Fail(s.Args[limit].At, "whole counts all of a key's records, so there can be no %s", limit)
	case waits && measures != "":
		s.Fail(s.Args[measures].At, "order replaces time, so there can be no %s", measures)
	case !waits && measures == "":
		r.Unbounded(s, "keeps every key for good; `forget` would bound that")
	}
	if !whole {
		r.RefuseLoneRecords(s, by)
	}
	carried := r.Keep()
	args := r.Sequence(s, resolve.Sequencing{Measures: measures, Waits: waits})
	calls := &runningCalls{aggregateCalls: aggregateCalls{Reduction: r, results: map[string]*expr.Node{}, byPosition: true}, rows: s.Args["rows"].Number}
	for _, value := range s.Args["values"].Exprs {
		r.Out.CheckNotLabel(value.Name, value.NameAt)
		// What calls a function is no name of a field.
		calls.loose, value.Loose = value.Loose, value.Loose && (value.Tree == nil || !slices.ContainsFunc(slices.Collect(value.Tree.All()), isCall))
		r.Out.Put(value.Name, calls.slotOf(r.Out.ValueWith(value, calls)))
		calls.earlier = append(calls.earlier, value.Name)
	}
	args["by"], args["order"], args[plan.Carried] = by, order, carried
	args["calls"], args["previous"] = plan.Arg{Groups: calls.calls}, calls.previous
	args["within"], args["forget"] = lengthOf(s, "within"), lengthOf(s, "forget")
	args["rows"], args["whole"] = plan.Arg{Number: calls.rows}, plan.Arg{Flag: whole}
	return args
}

func isCall(n *expr.Node) bool { return n.Op == expr.OpCall }

// runningCalls also gathers the calls of `previous`: their values, how far back each looks, and the slots of their results.
type runningCalls struct {
	aggregateCalls
	previous plan.Arg
	// rows is the step's, or 0.
	rows int64
	// named has the slots of the results that are values of the step as they are.
	named []record.Slot
}

// slotOf returns a slot with one of the step's values. The first that is just a call has the slot of its result.
func (c *runningCalls) slotOf(value *expr.Node) record.Slot {
	v := expr.VectorOf(value, nil)
	isResult := slices.Contains(c.previous.Slots, v.Slot) || slices.ContainsFunc(c.calls, func(call plan.Args) bool { return call["to"].Slots[0] == v.Slot })
	if v.Passes != expr.AllValues || !isResult || slices.Contains(c.named, v.Slot) {
		return c.Out.Compute(value)
	}
	c.named = append(c.named, v.Slot)
	c.Out.Declare(v.Slot, expr.DeclarationOf(value))
	return v.Slot
}

// Call counts distinct values exactly, since that costs a record far less than to read and write a sketch.
func (c *runningCalls) Call(f agg.Function, args []*expr.Node) (*expr.Node, error) {
	if f.Name == "approx_count_distinct" && len(args) == 1 {
		f, _ = agg.Find("count_distinct")
	}
	return c.aggregateCalls.Call(f, args)
}

func (c *runningCalls) Previous(args []*expr.Node) (*expr.Node, error) {
	back, whole := int64(1), true
	if len(args) == 2 && args[1].Value.Kind() == record.Number {
		back, whole = args[1].Value.Int64()
	} else if len(args) != 1 {
		whole = false
	}
	switch {
	case !whole || back < 1 || back > ops.MaxPrevious:
		return nil, errors.New("previous is written previous(x) or previous(x, n), where n is a whole number from 1 to 1,000")
	case c.rows > 0 && back >= c.rows:
		return nil, fmt.Errorf("this is always null, since only the last %d rows count; raise rows, or put it in a `running` step of its own", c.rows)
	}
	source := callSource("previous", args)
	if result, made := c.results[source]; made {
		return result, nil
	}
	if err := c.In.RefuseText(args[0], "the argument of previous"); err != nil {
		return nil, err
	}
	values, err := c.resolveAll(args[:1])
	if err != nil {
		return nil, err
	}
	p, slot := &c.previous, c.Out.NewSlot()
	p.Exprs, p.Numbers, p.Slots = append(p.Exprs, plan.Expr{Tree: values[0]}), append(p.Numbers, int(back)), append(p.Slots, slot)
	c.results[source] = expr.Declare(expr.Slot(slot), expr.DeclarationOf(values[0]))
	return c.results[source], nil
}

func buildRunning(b *Builder) ops.Reducer {
	running := &ops.Running{Sequence: b.sequence(), Aggregate: buildCalls(b), Rows: b.Args["rows"].Number,
		Within: b.Length("within"), Forget: b.Length("forget"), Whole: b.Args["whole"].Flag}
	for i, value := range b.Vectors("previous") {
		running.Previous = append(running.Previous, ops.Previous{Value: value, Back: b.Args["previous"].Numbers[i], Result: b.Args["previous"].Slots[i]})
	}
	return running
}
