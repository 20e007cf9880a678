package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// rewriter turns the entries of one stage from format 1 into the newest.
type rewriter struct {
	job     *task.Job
	reducer ops.Reducer
	numbers *oldNumbers
	// combines are the nodes that send to the stage, and options those of the first.
	combines []*plan.Node
	options  expr.Options
	// scan is that of the first of those nodes, if its chain reads an input.
	scan *plan.Scan
}

func newRewriter(job *task.Job, stage int, numbers *oldNumbers) (*rewriter, error) {
	r := &rewriter{job: job, reducer: job.Graph.Stages[stage-1].Reducer, numbers: numbers}
	chains := job.Graph.Program.Stages[stage-1].Chains
	for _, chain := range chains {
		for i := range chain.Nodes {
			if chain.Nodes[i].Role == plan.Combine {
				r.combines = append(r.combines, &chain.Nodes[i])
			}
		}
	}
	shared := chains[0].Nodes[0].Chain
	options, err := shared.Times.Options()
	options.Decimal = shared.Decimal
	r.options, r.scan = options, chains[0].Nodes[0].Scan
	return r, err
}

// sender passes on the runs of a rewrite.
type sender func(flush func(*ops.Router)) error

func (r *rewriter) rewrite(batch wire.BatchID, in *state.Merge, send func(flush func(*ops.Router)) error) error {
	if r.job.Aborted.Cause(batch) != "" {
		// It will fail, and may have been aborted to make room.
		return nil
	}
	if aggregate, ok := r.reducer.(*ops.Aggregate); ok {
		return r.rewriteGroups(aggregate, batch, in, send)
	}
	records := &oldRecords{rewriter: r, respell: r.numbers.of(batch)}
	if !records.prepare() {
		return fmt.Errorf("format 1 has no step like %s: %w", r.combines[0].Kind, wire.ErrDamaged)
	}
	return records.combine(in, send)
}

// respellerOf returns what becomes of the numbers that an expression of the first combiner has given.
func (r *rewriter) respellerOf(batch wire.BatchID, tree *expr.Node) func(record.Value) record.Value {
	for n := range tree.All() {
		if n.Op == expr.OpSlot && (r.scan == nil || !slices.ContainsFunc(r.scan.Projection.Fields, func(f record.Field) bool { return f.Slot == n.Slot })) {
			return r.numbers.of(batch)
		}
	}
	return r.numbers.ofFields(batch)
}

// oldKey is what is left to read of an entry's key.
type oldKey struct {
	rest    string
	respell func(record.Value) record.Value
}

func (k *oldKey) bytes(n int) (cut string) {
	cut, k.rest = k.rest[:n], k.rest[n:]
	return cut
}

func (k *oldKey) value() (v record.Value) {
	v, k.rest = record.Decode(k.rest)
	return respelled(v, k.respell)
}

// term reads a value of an order, which format 1 wrote as it was: inverted if descending, and a null as 0xFF.
func (k *oldKey) term(descending bool) record.Value {
	switch {
	case k.rest[0] == 0xFF:
		k.bytes(1)
		return record.NullValue()
	case !descending:
		return k.value()
	}
	inverted := []byte(k.rest)
	for i := range inverted {
		inverted[i] = ^inverted[i]
	}
	v, rest := record.Decode(record.Borrow(inverted))
	k.bytes(len(k.rest) - len(rest))
	return v
}

// oldRecords rewrites the entries of a step that keeps whole records. It takes each apart into
// slots, and pushes that row into a combiner of the same step, which reads those.
type oldRecords struct {
	*rewriter
	respell func(record.Value) record.Value
	env     expr.Env
	// prefix has the slots of the window and the output.
	prefix    ops.KeyPrefix
	combiners []ops.Combiner
	// read puts the rest of an entry into the slots. It returns the combiner to push that to, and how often.
	read func(key *oldKey, value []byte) (combiner int, copies int64)
}

func (r *oldRecords) newSlots(n int) (slots []record.Slot) {
	for range n {
		slots, r.env.Slots = append(slots, record.Slot(len(r.env.Slots))), append(r.env.Slots, record.Value{})
	}
	return slots
}

func readers(slots []record.Slot) (evals []expr.Eval) {
	for _, slot := range slots {
		evals = append(evals, func(e *expr.Env) record.Value { return e.Slots[slot] })
	}
	return evals
}

func vectors(slots []record.Slot) (all []expr.Vector) {
	for _, eval := range readers(slots) {
		all = append(all, expr.Vector{Eval: eval})
	}
	return all
}

func (r *oldRecords) fill(key *oldKey, slots []record.Slot) {
	for _, slot := range slots {
		r.env.Slots[slot] = key.value()
	}
}

// usePrefix returns a step's prefix with slots of its own.
func (r *oldRecords) usePrefix(p ops.KeyPrefix) ops.KeyPrefix {
	slots := r.newSlots(3)
	if p.Windowed() {
		p.Start, p.End = slots[0], slots[1]
	}
	if p.Output != record.NoSlot {
		p.Output = slots[2]
	}
	r.prefix = p
	return p
}

// useOrder returns the step's terms as they are read from slots, and a function that fills those.
func (r *oldRecords) useOrder() (terms []ops.Term, fill func(*oldKey)) {
	var exprs []plan.Expr
	for _, n := range slices.Backward(r.combines) {
		if own := n.Args["order"].Exprs; len(own) > 0 {
			exprs = own
		}
	}
	slots := r.newSlots(len(exprs))
	for i, e := range exprs {
		order := expr.OrderOf(e.Tree, r.options)
		terms = append(terms, ops.Term{Descending: e.Descending, Value: expr.Vector{Eval: func(e *expr.Env) record.Value { return order.KeyOrSelf(e.Slots[slots[i]]) }}})
	}
	return terms, func(key *oldKey) {
		for i, slot := range slots {
			r.env.Slots[slot] = key.term(exprs[i].Descending)
		}
	}
}

// useRecords returns a codec that reads records from slots, and those slots.
func (r *oldRecords) useRecords(c ops.RecordCodec) (ops.RecordCodec, []record.Slot) {
	slots := r.newSlots(1)
	shape := record.Shape{Object: slots[0]}
	if c.Object == record.NoSlot {
		slots, shape = r.newSlots(len(c.Columns)), record.Shape{Object: record.NoSlot}
		for i, column := range c.From.Columns() {
			shape.Trailing = append(shape.Trailing, record.Column{Name: column.Name, Slot: slots[i]})
		}
	}
	c.From, c.Origin = shape, r.useOrigin(c.Origin, shape)
	return c, slots
}

// useOrigin gives a record the time that it has in its own field, or else the start of its window. Its place is before all that come later.
func (r *oldRecords) useOrigin(o ops.Origin, shape record.Shape) ops.Origin {
	if o.Value == nil {
		return o
	}
	o.Value = expr.OriginAt(func(e *expr.Env) record.Value {
		whole, _ := record.Decode(record.Borrow(shape.AppendObject(nil, e.Slots)))
		for _, in := range r.job.Graph.Inputs {
			if t, ok := in.Time.Parser.Try(cmp.Or(whole.Field(in.Time.Source), whole.At(strings.Split(in.Time.Source, ".")))); ok {
				return record.TimeOf(t)
			}
		}
		if r.prefix.Windowed() {
			return record.TimeOf(e.Slots[r.prefix.Start].Instant())
		}
		return record.TimeOf(0)
	})
	return o
}

// prepare reports whether the step is one of format 1.
func (r *oldRecords) prepare() bool {
	switch step := r.reducer.(type) {
	case *ops.Sort:
		r.prepareSort(*step)
	case *ops.Top:
		r.prepareTop(*step)
	case *ops.Counted:
		r.prepareCounted(*step)
	case *ops.CustomReduce:
		r.prepareReduce(*step)
	case *ops.Join:
		r.prepareJoin(*step)
	case *ops.Nest:
		r.prepareNest(*step)
	}
	return r.read != nil
}

func (r *oldRecords) combine(in *state.Merge, send sender) error {
	for ; in.Valid(); in.Next() {
		key := &oldKey{record.Borrow(in.Key()), r.respell}
		r.prefix.Restore(in.Key(), r.env.Slots)
		if r.prefix.Windowed() {
			key.bytes(windows.KeyBytes)
		}
		if r.prefix.Output != record.NoSlot {
			key.value()
		}
		index, copies := r.read(key, in.Value())
		combiner := r.combiners[index]
		for range copies {
			r.env.Reset()
			combiner.Push(&r.env)
			combiner.Apply()
		}
		if combiner.Bytes() >= r.job.Limits.CombineBytes {
			if err := send(combiner.Flush); err != nil {
				return err
			}
		}
	}
	for _, combiner := range r.combiners {
		if err := send(combiner.Flush); err != nil {
			return err
		}
	}
	return nil
}
