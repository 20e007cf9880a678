package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func nestStep() Kind {
	childKeys := append(sideKeys(false), plan.Param{Name: "order", Type: plan.Order, Doc: "The children's order, written as for `sort`."})
	return Kind{
		Signature: plan.Signature{Name: "nest", Example: "{parent: {input: posts, key: id}, child: {input: comments, key: post, order: id}, as: comments}", Sides: []string{"parent", "child"},
			Doc: "Emits each parent with its children as a list in a last field. A child's key matches a parent's as in `lookup`, and children with no parent are rejected.",
			Keys: []plan.Param{
				{Name: "parent", Required: true, Type: plan.Group, Keys: sideKeys(true), Doc: "`input` names the parents' input, and `key` has their key: a field or a list of them. With no `input` they are the rows so far."},
				{Name: "child", Required: true, Type: plan.Group, Keys: childKeys, Doc: "`input` and `key` likewise, and perhaps an `order` for the children, written as for `sort`."},
				{Name: "as", Doc: "The name of the list. By default, that of the children's input."},
			}},
		KeepsRecords:  true,
		ResolveReduce: resolveNest,
		BuildReduce: func(b *Builder) ops.Reducer {
			return &ops.Nest{Prefix: b.Prefix, IsParent: b.Args["parent"].Flag, Key: b.Evals("key"), Order: b.Terms("order"),
				From: b.Shape("record"), Record: b.Slot("to"), Children: b.Slot("children"),
				Origin: b.Origin(b.Args["origin"]), Check: int(b.Args["check"].Number)}
		},
	}
}

func resolveNest(s *resolve.Step, r *resolve.Reduction) plan.Args {
	parents, children := r.Sides[0], r.Sides[1]
	if parents == nil {
		r.Out.Broken = true
		return nil
	}
	own, parent := s.Args.Group("child"), r.Out.NewSlot()
	if r.In == parents {
		own = s.Args.Group("parent")
	}
	args := plan.Args{"parent": {Flag: r.In == parents}, "record": plan.Reads(r.In.Shape()), "to": plan.Writes(parent)}
	args["key"] = r.In.Values(own["key"])
	args["order"] = r.In.Order(own["order"], s.Kind)
	args["origin"], args["check"] = r.KeepOrigin(parents), watchMatches(s, r, parents, children)

	r.Out.Open = &resolve.Carried{Object: resolve.Object(parent), Origins: []*resolve.Rows{parents}}
	r.Emitted()
	name, given := s.Args.Text("as")
	if !given {
		name = children.Name
	}
	r.Out.CheckNotLabel(name, s.At)
	args["children"] = plan.Writes(r.Out.PutNew(name))
	return args
}
