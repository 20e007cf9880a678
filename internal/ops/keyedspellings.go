package ops

import (
	"bytes"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// A group that spells a number in another way than its shortest leaves its key in an entry of the group that does.
// So any two spellings that are kept at once find each other.

// watchSpelling takes the record that begins a group's life, or begins it anew.
func (o *keyedOperator) watchSpelling(r *sequenced, life record.Instant) {
	if len(o.Checks) == 0 {
		return
	}
	group, from := r.group, o.Prefix.length(r.group, 0)
	respelled := record.HasSpellings(record.Borrow(group[from:]))
	if !respelled && o.table.Counts.Respelled == 0 {
		return
	}
	key := append(appendByValue(nil, group, from), spellingEntry)
	other, found := o.table.Get(nil, key)
	if found && bytes.Equal(other, group) {
		return
	}
	if respelled {
		if !found {
			o.table.Put(key, group, false)
			o.table.Counts.Respelled++
			other, found = o.table.Get(nil, key[:len(key)-1])
			// It may have been left past its life.
			found = found && (life == Forever || r.time < Shifted(record.ReadInstant(other), life))
		}
		other = group
	}
	if found {
		o.env.Findings[o.Checks[min(firstRespelled(record.Borrow(other[from:])), len(o.Checks)-1)]].Seen |= expr.SawTwoSpellings
	}
}

func (o *keyedOperator) forgetSpelling(group []byte) {
	if o.table.Counts.Respelled == 0 {
		return
	}
	key := append(appendByValue(nil, group, o.Prefix.length(group, 0)), spellingEntry)
	if kept, _ := o.table.Get(nil, key); bytes.Equal(kept, group) && len(kept) > 0 {
		o.table.Delete(key)
		o.table.Counts.Respelled--
	}
}

// watchMember takes a value that is new to a set of a table, with its rank and its count. Its other spellings are next to it.
func watchMember(table *state.Keyed, set *state.KeyedSet, member []byte, rank, count int64, finding *expr.Finding) {
	if record.HasSpellings(record.Borrow(member)) {
		table.Counts.Respelled++
	}
	if table.Counts.Respelled == 0 || record.KindAt(member) != record.Number {
		return
	}
	lead := member[:record.ThroughFirstNumber(record.Borrow(member))]
	if rank > 0 && bytes.HasPrefix(set.At(rank-1), lead) || rank+count < set.Total() && bytes.HasPrefix(set.At(rank+count), lead) {
		finding.Seen |= expr.SawTwoSpellings
	}
}
