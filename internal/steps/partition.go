package steps

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
)

func partitionStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "partition", Example: "{by: year(seen)}",
			Doc: "Sends each record to one output, named by a value or by its range. A null goes to the output `null`.",
			Keys: []plan.Param{
				{Name: "by", Required: true, Type: plan.Expression, Doc: "The value that picks the output."},
				{Name: "upto", Type: plan.Literals, Doc: "Rising bounds. With `[20, 30]` the outputs are `part-00000` (up to 20), `part-00001` (up to 30) and `part-00002`."},
			}},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			by := rows.One(s.Args["by"])
			if !s.Args.Has("upto") {
				route(s, rows, nil, plan.Args{"by": plan.Values(by)})
				return
			}
			bounds := s.Args["upto"]
			checkBounds(s, bounds.Exprs, expr.OrderOf(by, expr.Options{}))
			value := expr.Declare(expr.Slot(rows.Compute(by)), expr.DeclarationOf(by))
			route(s, rows, ops.RangeNames(len(bounds.Exprs)), plan.Args{"by": plan.Values(value), "upto": bounds})
		},
		InPlace: always,
		BuildMap: func(b *Builder) ops.Step {
			if !b.Args.Has("upto") {
				return buildRoute(b, ops.PartitionByValue(b.Slot("to"), b.Eval("by")))
			}
			value := b.Args["by"].Exprs[0].Tree
			var atMost []expr.Eval
			for _, bound := range b.Args["upto"].Exprs {
				// A bound compares as a field's value would, and not as a constant.
				atMost = append(atMost, b.Compile(expr.Binary("<=", value, &expr.Node{Op: expr.OpFirst, Args: []*expr.Node{bound.Tree}})))
			}
			if value.Op == expr.OpDeclared {
				value = value.Args[0]
			}
			return buildRoute(b, ops.PartitionByRange(b.Slot("to"), value.Slot, atMost))
		},
	}
}

func checkBounds(s *resolve.Step, bounds []plan.Expr, order *expr.Order) {
	var previous record.Value
	for i, e := range bounds {
		bound := e.Tree.Value
		switch {
		case i+1 == ops.MaxOutputs:
			s.Fail(e.At, "these ranges make more outputs than the limit of 10,000")
		case i > 0 && (bound.Kind() != previous.Kind() || record.Compare(order.KeyOrSelf(bound), order.KeyOrSelf(previous)) <= 0):
			s.Fail(e.At, "bounds must rise and be of one kind, and %s follows %s", bound, previous)
		}
		previous = bound
	}
}

// route adds the node of a step that gives rows an output, in a field of the step's name.
func route(s *resolve.Step, rows *resolve.Rows, names []string, args plan.Args) {
	output, own := rows.Route(s.Kind, names)
	args["to"] = plan.Writes(output)
	if own != nil {
		args["own"] = plan.Arg{Exprs: []plan.Expr{{Name: s.Kind, Tree: own}}}
	}
	rows.Add(s.Kind, args)
}

func buildRoute(b *Builder, step ops.Step) ops.Step {
	if !b.Args.Has("own") {
		return step
	}
	guard := ops.KeepOwnField(b.Args["own"].Exprs[0].Name, b.Eval("own"), b.Slot("to"))
	return func(next ops.Run) ops.Run { return step(guard(next)) }
}
