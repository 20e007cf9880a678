package resolve

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// CheckNotLabel refuses a new field that would hide the rows' output.
func (rows *Rows) CheckNotLabel(name string, at plan.Pos) {
	if name == rows.label && name != "" {
		rows.resolver.Fail(at, "the field %q holds the row's output; choose another name", name)
	}
}

// Route gives the rows an output, in a field named label, and returns the slot for its name.
// own is the field that this would replace, or nil if they can have none.
func (rows *Rows) Route(label string, names []string) (output record.Slot, own *expr.Node) {
	if rows.label != "" {
		rows.remove(rows.label)
	}
	if rows.label != label {
		own, _ = rows.Field(Request{Path: []string{label}}) // one that is unknown is none
	}
	rows.remove(label)
	rows.label, rows.prefix.Output, rows.outputs = label, rows.NewSlot(), names
	return rows.prefix.Output, own
}
