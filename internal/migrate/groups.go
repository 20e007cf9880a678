package migrate

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// oldGroups rewrites the entries of an aggregate. A group's key has its window, its output and its values,
// or in sessions its output, its values and the end of a pane. Those of its series follow it, and add the series and a value.
type oldGroups struct {
	*ops.Aggregate
	// by and series say what becomes of the numbers in each of those.
	by, series []func(record.Value) record.Value
	calls      []oldCall
}

// oldCall is one call's share of a group's partials.
type oldCall struct {
	// accumulator finds where its partial ends.
	accumulator agg.Accumulator
	// by, for a call that keeps the value which came with the least or greatest of another, gives the key of that other.
	by       func(record.Value) record.Value
	greatest bool
	respell  func(record.Value) record.Value
}

func (r *rewriter) rewriteGroups(a *ops.Aggregate, batch wire.BatchID, in *state.Merge, send sender) error {
	g := &oldGroups{Aggregate: a}
	for _, by := range r.combines[0].Args["by"].Exprs {
		g.by = append(g.by, r.respellerOf(batch, by.Tree))
	}
	var empty []byte
	for i, args := range r.combines[0].Args["calls"].Groups {
		call, name := oldCall{accumulator: a.Calls[i].New()}, args["function"].Text
		if of := args["of"].Exprs; len(of) > 0 {
			call.respell = r.respellerOf(batch, of[0].Tree)
		}
		if a.Calls[i].Series == len(g.series) {
			g.series = append(g.series, call.respell)
		}
		switch name {
		case "arg_min", "arg_max":
			call.by = expr.OrderOf(args["of"].Exprs[1].Tree, r.options).KeyOrSelf
		case "first", "last":
			call.by = originOf
		}
		call.greatest = name == "arg_max" || name == "last"
		call.accumulator.Grow()
		g.calls, empty = append(g.calls, call), call.accumulator.Append(empty, 0)
	}
	var old, group, scratch []byte
	buffer := ops.SortBuffer{Group: func(key, _ []byte) []byte { return a.Route(key[:g.groupBytes(key)], &scratch) }}
	for ; in.Valid(); in.Next() {
		if old != nil && bytes.HasPrefix(in.Key(), old) && len(in.Key()) > len(old) {
			if buffer.Entries.Len() == 0 {
				// In any run, a series comes after its group.
				buffer.Entries.Add(group, empty)
			}
			member := record.Borrow(in.Key()[len(old):])
			buffer.Entries.Add(appendKey(append(slices.Clone(group), member[0]), member[1:], g.series[member[0]]), in.Value())
		} else {
			old, group = append([]byte{}, in.Key()...), g.appendGroup(group[:0], in.Key())
			buffer.Entries.Add(group, g.appendPartials(nil, in.Value()))
		}
		buffer.Apply()
		if buffer.Bytes() >= r.job.Limits.CombineBytes {
			if err := send(buffer.Flush); err != nil {
				return err
			}
		}
	}
	return send(buffer.Flush)
}

// originOf takes the time that format 1 kept for `first` or `last`. Its record came before all that come now.
func originOf(time record.Value) record.Value {
	return expr.OriginAt(func(*expr.Env) record.Value { return time })(new(expr.Env))
}

// prefixBytes returns where a key's values start.
func (g *oldGroups) prefixBytes(key []byte) int {
	rest := record.Borrow(key)
	if g.Prefix.Windowed() && !g.InSessions() {
		rest = rest[windows.KeyBytes:]
	}
	if g.Prefix.Output != record.NoSlot {
		rest = record.Skip(rest)
	}
	return len(key) - len(rest)
}

func (g *oldGroups) groupBytes(key []byte) int {
	rest := record.Borrow(key[g.prefixBytes(key):])
	for range g.By {
		rest = record.Skip(rest)
	}
	if g.InSessions() {
		rest = rest[record.InstantBytes:]
	}
	return len(key) - len(rest)
}

func appendKey(dst []byte, value string, respell func(record.Value) record.Value) []byte {
	return record.Respell(dst, value, func(v record.Value) record.Value { return respell(v).AsKey() })
}

func (g *oldGroups) appendGroup(dst, old []byte) []byte {
	prefix := g.prefixBytes(old)
	dst, rest := append(dst, old[:prefix]...), record.Borrow(old[prefix:])
	for _, respell := range g.by {
		after := record.Skip(rest)
		dst, rest = appendKey(dst, rest[:len(rest)-len(after)], respell), after
	}
	return append(dst, rest...)
}

func (g *oldGroups) appendPartials(dst, old []byte) []byte {
	for _, call := range g.calls {
		call.accumulator.Reset()
		call.accumulator.Grow()
		partial := old[:len(old)-len(call.accumulator.Merge(0, old))]
		old = old[len(partial):]
		if call.by == nil {
			dst = append(dst, partial...)
		} else {
			dst = call.appendExtreme(dst, partial)
		}
	}
	return dst
}

// appendExtreme takes a partial with the length of its order's value, and then that and the call's value, unless there is none.
func (call *oldCall) appendExtreme(dst, partial []byte) []byte {
	_, sized := state.CutCount(partial)
	both, _ := state.CutSized(sized)
	if len(both) == 0 {
		return append(dst, partial...)
	}
	old := &oldKey{record.Borrow(both), call.respell}
	by := record.AppendOrdered(nil, call.by(old.term(call.greatest)), call.greatest)
	return state.AppendSized(binary.AppendUvarint(dst, uint64(len(by))), record.Append(by, old.value()))
}
