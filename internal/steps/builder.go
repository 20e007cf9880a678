package steps

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// Linker is what the nodes of one chain are built with.
type Linker struct {
	Options    expr.Options
	Assets     [][]byte
	Windows    []*windows.Scheme
	Extensions extension.Set
	// ReducedFormats are, after a reduce step, the formats that the job's inputs name, with "" for none.
	ReducedFormats []format.Name
	// Err is the first failure. What was built after one must not be run.
	Err error

	// tables has the assets that have been opened as such.
	tables map[int64]*ops.LookupTable
}

// Check notes err, if there is one.
func (l *Linker) Check(err error) { l.Err = cmp.Or(l.Err, err) }

// Compile makes a resolved expression ready to run.
func (l *Linker) Compile(tree *expr.Node) expr.Eval {
	eval, err := expr.Compile(tree, l.Options)
	l.Check(err)
	return eval
}

// Vector is Compile for an expression that may be evaluated for many rows at once.
func (l *Linker) Vector(tree *expr.Node) expr.Vector { return expr.VectorOf(tree, l.Compile(tree)) }

// KeyPrefix returns a node's, as operators take it.
func (l *Linker) KeyPrefix(p *plan.KeyPrefix) ops.KeyPrefix {
	prefix := ops.KeyPrefix{Start: p.Start, End: p.End, Output: p.Output, ByPane: p.ByPane}
	if p.Windowed() {
		prefix.Scheme = l.Windows[p.Window]
	}
	return prefix
}

// Builder makes what an operator takes out of a node's arguments.
type Builder struct {
	*Linker
	Args   plan.Args
	Prefix ops.KeyPrefix
}

// Builder returns that of a node.
func (l *Linker) Builder(n *plan.Node) *Builder {
	b := &Builder{Linker: l, Args: n.Args, Prefix: ops.NoPrefix()}
	if n.Prefix != nil {
		b.Prefix = l.KeyPrefix(n.Prefix)
	}
	return b
}

// Evals returns an argument's expressions.
func (b *Builder) Evals(name string) (evals []expr.Eval) {
	for _, e := range b.Args[name].Exprs {
		evals = append(evals, b.Compile(e.Tree))
	}
	return evals
}

// Vectors is Evals for expressions that may be evaluated for many rows at once.
func (b *Builder) Vectors(name string) (vectors []expr.Vector) {
	for _, e := range b.Args[name].Exprs {
		vectors = append(vectors, b.Vector(e.Tree))
	}
	return vectors
}

// Eval returns an argument's one expression.
func (b *Builder) Eval(name string) expr.Eval { return b.Evals(name)[0] }

// Terms returns an argument's expressions with their directions.
func (b *Builder) Terms(name string) (terms []ops.Term) {
	for _, e := range b.Args[name].Exprs {
		terms = append(terms, ops.Term{Value: b.Vector(e.Tree), Descending: e.Descending})
	}
	return terms
}

// Slot returns the one slot that an argument writes, or record.NoSlot.
func (b *Builder) Slot(name string) record.Slot {
	if slots := b.Args[name].Slots; len(slots) > 0 {
		return slots[0]
	}
	return record.NoSlot
}

// Shape returns the record that an argument reads, which has no fields if it is not given.
func (b *Builder) Shape(name string) record.Shape {
	return *cmp.Or(b.Args[name].Shape, &record.Shape{Object: record.NoSlot})
}

// Asset returns the one that an argument stands for.
func (b *Builder) Asset(name string) []byte { return b.Assets[b.Args[name].Number] }

// Codec returns how the records of an argument from carry are stored.
func (b *Builder) Codec(name string) ops.RecordCodec {
	codec := ops.RecordCodec{From: b.Shape(name), Object: record.NoSlot, Columns: b.Args[name].Slots, Origin: b.Origin(b.Args.Group(name)["origin"])}
	if asObjects := b.Args[name].Flag; asObjects {
		codec.Object, codec.Columns = b.Slot(name), nil
	}
	return codec
}

// Origin builds what resolve.Reduction.KeepOrigin has returned.
func (l *Linker) Origin(a plan.Arg) ops.Origin {
	if len(a.Exprs) == 0 {
		return ops.Origin{}
	}
	return ops.Origin{Value: l.Compile(a.Exprs[0].Tree), To: a.Slots[0]}
}

// Table returns an argument's asset as the table of a lookup.
func (b *Builder) Table(name string) *ops.LookupTable {
	asset := b.Args[name].Number
	if b.tables[asset] == nil {
		table, err := ops.OpenTable(b.Asset(name))
		if err != nil {
			b.Check(err)
			return new(ops.LookupTable)
		}
		if b.tables == nil {
			b.tables = map[int64]*ops.LookupTable{}
		}
		b.tables[asset] = table
	}
	return b.tables[asset]
}
