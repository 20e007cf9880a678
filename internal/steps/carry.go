package steps

import (
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
)

// carry takes the records through a reduce step whole: as their values alone where their fields
// are known, and otherwise as objects.
func carry(r *resolve.Reduction) plan.Arg {
	defer r.Emitted()
	records := plan.Reads(r.In.Shape())
	if origin := r.KeepOrigin(r.All...); origin.Exprs != nil {
		records.Groups = []plan.Args{{"origin": origin}}
	}
	if len(r.All) > 1 || !records.Shape.Closed() {
		object := r.Out.NewSlot()
		r.Out.Open = &resolve.Carried{Object: resolve.Object(object), Origins: r.All}
		records.Slots, records.Flag = []record.Slot{object}, true
		return records
	}
	for _, column := range records.Shape.Columns() {
		slot := r.Out.PutNew(column.Name)
		r.Out.Declare(slot, r.In.Declared(column.Slot))
		records.Slots = append(records.Slots, slot)
	}
	r.KeepIdentity()
	return records
}
