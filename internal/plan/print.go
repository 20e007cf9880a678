package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// String returns the nodes, one a line, with all that a rewrite may change.
func (r *Resolved) String() string {
	var b strings.Builder
	for i, n := range r.Nodes {
		fmt.Fprintf(&b, "%d: %s\n", i, &n)
	}
	return b.String()
}

func (n *Node) String() string {
	words := []string{[...]string{"read", "map", "combine", "reduce", "sort", "results"}[n.Role], n.Kind}
	if n.Inputs != nil {
		words = append(words, fmt.Sprint("of ", n.Inputs))
	}
	words = append(words, n.Scan.String(), n.Prefix.String(), n.Args.String())
	return spaced(words)
}

func spaced(words []string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func slotName(slot record.Slot) string { return expr.Slot(slot).String() }

func (s *Scan) String() string {
	if s == nil {
		return ""
	}
	var words []string
	if s.Projection.Whole != record.NoSlot {
		words = append(words, "record>"+slotName(s.Projection.Whole))
	}
	for _, field := range s.Projection.Fields {
		words = append(words, field.Name()+">"+slotName(field.Slot))
	}
	if s.Time != record.NoSlot {
		value := cmp.Or(s.TimeValue, expr.Call("arrival"))
		words = append(words, fmt.Sprintf("time(%s)>%s", value, slotName(s.Time)))
	}
	return spaced(words)
}

func (p *KeyPrefix) String() string {
	if p == nil {
		return ""
	}
	var words []string
	if p.ByPane {
		words = append(words, fmt.Sprintf("pane(%s %s)", slotName(p.Start), slotName(p.End)))
	} else if p.Windowed() {
		words = append(words, fmt.Sprintf("window(%s %s)", slotName(p.Start), slotName(p.End)))
	}
	if p.Output != record.NoSlot {
		words = append(words, fmt.Sprintf("output(%s)", slotName(p.Output)))
	}
	return spaced(words)
}

func (a Args) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if value := a[name].String(); value != "" {
			words = append(words, name+"("+value+")")
		}
	}
	return spaced(words)
}

func (a Arg) String() string {
	words := append([]string{a.Text}, a.Texts...)
	if a.Number != 0 {
		words = append(words, strconv.FormatInt(a.Number, 10))
	}
	if a.Flag {
		words = append(words, "true")
	}
	for _, e := range a.Exprs {
		words = append(words, e.String())
	}
	for _, group := range a.Groups {
		words = append(words, "{"+group.String()+"}")
	}
	if a.Shape != nil {
		words = append(words, shapeWords(a.Shape)...)
	}
	for _, slot := range a.Slots {
		words = append(words, ">"+slotName(slot))
	}
	return spaced(words)
}

func (e Expr) String() string {
	text := e.Source
	if e.Tree != nil {
		text = e.Tree.String()
	}
	if e.Name != "" {
		text = e.Name + "=" + text
	}
	if e.Descending {
		text += " desc"
	}
	return text
}

func shapeWords(shape *record.Shape) (words []string) {
	for _, column := range shape.Columns() {
		words = append(words, column.Name+"="+slotName(column.Slot))
	}
	if !shape.Closed() {
		words = slices.Insert(words, len(shape.Leading), slotName(shape.Object)+".*")
	}
	return words
}
