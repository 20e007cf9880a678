package ops

import (
	"cmp"
	"fmt"

	"github.com/riffle/riffle/internal/state"
)

// Dealer deals the state of one batch of a step out to the partitions of another job's, which must have the same identity.
type Dealer struct {
	// From made the operators that have the state, and To those of Into.
	From, To Reducer
	Into     []Operator
	Host     Host
	// Carried has an element for each value that comes through To, if that is a step that remembers.
	Carried []CarriedValue
	// Converts is set if the records that From keeps for its updates have another layout than those of To.
	Converts bool

	// dealt counts the operators so far.
	dealt int
	// hasNotes is set once one has had what all are told, and hasTableNotes once its table has.
	hasNotes, hasTableNotes bool
	// starts has for each of Into how many open sessions began in each pane.
	starts []sessionStarts
}

// Deal takes the state of one partition. That can then only be closed.
func (d *Dealer) Deal(from Operator) error {
	d.dealt++
	if updater, updates := from.(*Updater); updates {
		// After the last update, no entry waits for another.
		return state.Guard(func() error { return d.dealUpdater(updater) })
	}
	if err := d.dealEntries(from); err != nil {
		return err
	}
	if operator, ok := from.(TableOperator); ok {
		return state.Guard(func() error { return d.dealTable(operator.Table()) })
	}
	return nil
}

// Finish comes after the last Deal. The operators can then only be saved and closed.
func (d *Dealer) Finish() error {
	return state.Guard(func() error {
		for i, starts := range d.starts {
			starts.store(d.Into[i].(TableOperator).Table())
		}
		return nil
	})
}

func (d *Dealer) dealEntries(from Operator) (err error) {
	saved := state.NewRun(d.Host.Memory)
	defer saved.Close()
	var failure error
	if err := saved.Write(d.Host.BlockBytes, func(out *state.Writer) { failure = from.Save(out) }); cmp.Or(failure, err) != nil {
		return cmp.Or(failure, err)
	}
	// Blocks go on as they fill, so that they may spill.
	route := NewRouter(len(d.Into), d.Host.BlockBytes)
	for i, operator := range d.Into {
		add := operator.Add
		if updater, updates := operator.(*Updater); updates {
			add = func(sender int, blocks []state.Block) error { return updater.AddChanges(sender, blocks, true, false) }
		}
		route.writers[i] = state.NewWriter(d.Host.BlockBytes, func(b state.Block) { err = cmp.Or(err, add(d.dealt, []state.Block{b})) })
	}
	in := state.NewMerge([]*state.Run{saved}, nil)
	failure = d.route(in, route)
	route.Runs()
	return cmp.Or(in.Err(), failure, err)
}

// route sends each entry where the step's combiner would.
func (d *Dealer) route(in *state.Merge, route *Router) error {
	var scratch []byte
	switch step := d.To.(type) {
	case *Aggregate:
		step.dealGroups(in, &wholeGroupWriter{Aggregate: step, route: route})
	case *Final:
		step.dealGroups(in, &wholeGroupWriter{Aggregate: step.Aggregate, route: route})
	case *Spread:
		step.dealGroups(in, step.NewCombiner().(*aggregateCombiner).newWriter(route))
	case Sequencer:
		return d.dealRecords(in, route)
	case *Sort:
		d.each(in, route, false, step.NewCombiner().(*sortCombiner).Group)
	case *Nest:
		d.each(in, route, false, step.NewCombiner().(*nestCombiner).Group)
	case *CustomReduce:
		d.each(in, route, false, step.NewCombiner().(*customCombiner).Group)
	case *Latest:
		d.each(in, route, false, func(key, _ []byte) []byte { return byValue(key, 0, &scratch) })
	case *Top:
		d.each(in, route, false, func(key, _ []byte) []byte {
			return step.Prefix.valueGroup(key[:step.Prefix.length(key, len(step.By))], &scratch)
		})
	case *Counted:
		d.each(in, route, false, func(key, _ []byte) []byte { return step.group(key, &scratch) })
	case *Distinct:
		d.each(in, route, false, func(key, _ []byte) []byte { return step.Prefix.group(key[:step.Prefix.length(key, 0)+recordHashBytes]) })
	case *Join:
		d.each(in, route, true, func(key, value []byte) []byte { return step.Prefix.group(key[:uvarint(value)]) })
	case *HashJoin:
		return d.dealPacks(step, in, route)
	default:
		return fmt.Errorf("the state of a %T cannot be dealt out", step)
	}
	return nil
}

// each routes entries by their groups. If notes is set, one with no value is a note, which all partitions have alike.
func (d *Dealer) each(in *state.Merge, route *Router, notes bool, group func(key, value []byte) []byte) {
	for repeated := d.hasNotes; in.Valid(); in.Next() {
		key, value := in.Key(), in.Value()
		if !notes || len(value) > 0 {
			route.To(group(key, value)).Add(key, value)
		} else if !repeated {
			d.broadcast(key, route)
		}
	}
}

func (d *Dealer) broadcast(note []byte, route *Router) {
	d.hasNotes = true
	route.Broadcast(note)
}

// dealGroups takes entries that have been folded.
func (a *Aggregate) dealGroups(in *state.Merge, out groupWriter) {
	for group := []byte{}; in.Valid(); {
		group = append(group[:0], in.Key()...)
		out.group(group, in.Value())
		for in.Next(); in.Under(group) && len(in.Key()) > len(group); in.Next() {
			out.member(in.Key()[len(group):], in.Value())
		}
	}
	out.finish()
}
