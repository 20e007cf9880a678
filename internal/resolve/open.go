package resolve

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// OpenRecord is a record whose fields are not known when the job loads. Its methods take the rows that have it.
type OpenRecord interface {
	// Read returns the values that the readings of a request's path may have.
	Read(rows *Rows, r Request, readings [][]string) ([]*expr.Node, error)
	// Whole returns the slot that has the record as an object.
	Whole(rows *Rows) record.Slot
}

// Object is the slot of a record that may have any field.
type Object record.Slot

// Read implements OpenRecord.
func (o Object) Read(_ *Rows, _ Request, readings [][]string) (values []*expr.Node, _ error) {
	for _, path := range readings {
		values = append(values, expr.Slot(record.Slot(o), path...))
	}
	return values, nil
}

// Whole implements OpenRecord.
func (o Object) Whole(*Rows) record.Slot { return record.Slot(o) }

// inputRecord is a record of an input. What is asked of it is a demand on its Read node.
type inputRecord struct {
	Object
	node  int
	input *plan.Input
}

func (s *inputRecord) Read(rows *Rows, r Request, readings [][]string) ([]*expr.Node, error) {
	if err := checkKnown(s.input, readings); err != nil {
		return nil, err
	}
	demand := plan.Demand{Node: s.node, Readings: readings, Unless: r.Unless, Needed: r.Needed && r.either == nil}
	if r.Needed && r.either != nil {
		*r.either = append(*r.either, demand)
	}
	rows.resolver.out.Demands = append(rows.resolver.out.Demands, demand)
	return s.Object.Read(rows, r, readings)
}

// Carried is a record that has come whole through a reduce step.
type Carried struct {
	Object
	// Origins are the rows that it was before. Each request is passed on to them, so that a
	// misspelled field is noticed and a table's header is matched, however late the job reads it.
	Origins []*Rows
}

// Read implements OpenRecord.
func (s *Carried) Read(rows *Rows, r Request, readings [][]string) (_ []*expr.Node, err error) {
	anywhere := false
	for _, origin := range s.Origins {
		if err = origin.Ask(r); err == nil {
			anywhere = true
		}
	}
	if !anywhere {
		return nil, err
	}
	return s.Object.Read(rows, r, readings)
}
