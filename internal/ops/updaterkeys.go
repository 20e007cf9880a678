package ops

import (
	"bytes"
	"iter"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// The keys of an Updater's own entries and timers have notesKey, their kind, their group after its size, and perhaps more.
// Its table has others only for `dedupe` and `running`, whose keyed operators keep their state there.
type entryKind byte

const (
	// The items of a join are by Side. Those of other steps are all rightItems.
	rightItems entryKind = iota
	leftItems
	// valueKind is one value for a group, and seriesKind a set for each of its series.
	valueKind
	seriesKind
	// marksKind is a set of what undoes a group's items, and numbersKind one of the keys of its rows.
	marksKind
	numbersKind
	// mixedKind says that a meeting place has had several spellings of a key. spellingKind has one spelling of a group.
	mixedKind
	spellingKind
	// notesKind is a set that every partition has. Its group is a prefix.
	notesKind
	timerKind
)

// ownKey returns a key that is valid until the next.
func (u *Updater) ownKey(kind entryKind, group []byte) []byte {
	u.name = state.AppendSized(append(append(u.name[:0], notesKey...), byte(kind)), group)
	return u.name
}

func cutOwnKey(key []byte) (kind entryKind, group []byte, own bool) {
	rest, own := bytes.CutPrefix(key, []byte(notesKey))
	if !own {
		return 0, nil, false
	}
	group, _ = state.CutSized(rest[1:])
	return entryKind(rest[0]), group, true
}

func (u *Updater) open(set *state.KeyedSet, kind entryKind, group []byte) {
	set.Open(u.table, u.ownKey(kind, group))
}

// groups ranges over those that have entries of some kinds and start with a prefix, once each. The table may be changed meanwhile.
func (u *Updater) groups(prefix []byte, kinds ...entryKind) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		found := u.host.newSorter()
		defer found.Clear()
		for _, kind := range kinds {
			start := append([]byte(notesKey), byte(kind))
			var last []byte
			for key := range u.table.Scan(start) {
				if !bytes.HasPrefix(key, start) {
					break
				}
				if _, group, _ := cutOwnKey(key); bytes.HasPrefix(group, prefix) && (last == nil || !bytes.Equal(group, last)) {
					last = append(last[:0:0], group...)
					found.Add(group, nil)
				}
			}
		}
		var last []byte
		for group := range found.All() {
			if last != nil && bytes.Equal(group, last) {
				continue
			}
			last = append([]byte{}, group...)
			if !yield(last) {
				return
			}
		}
	}
}

// PartitionOf returns the one of so many partitions that keeps a key of the Updater's table or timers, unless all of them do.
// It knows only the Updater's own keys, and of the others those of `dedupe` and `running`.
func (u *Updater) PartitionOf(key []byte, partitions int) (partition int, inAll bool) {
	kind, group, own := cutOwnKey(key)
	switch {
	case !own:
		group = u.changer.(*rewinder).groupOf(key)
	case kind == notesKind || kind == timerKind && u.isPrefix(group):
		return 0, true
	}
	return PartitionOf(u.route(group), partitions), false
}

// isPrefix reports whether a timer is that of a join's notes, and not of one of its groups.
func (u *Updater) isPrefix(group []byte) bool {
	j, isJoin := u.Reducer.(*Join)
	return isJoin && j.Prefix.length(group, 0) == len(group)
}

// routeByValue is the route of a step whose groups meet those that differ only in spellings.
func routeByValue(prefix *KeyPrefix) func([]byte) []byte {
	var scratch []byte
	return func(group []byte) []byte { return prefix.valueGroup(group, &scratch) }
}

// watchSpelling takes a group that is new, whose values start at from. exists reports whether another is there.
// One that spells a number in another way than its shortest leaves its key with the group that does.
func (u *Updater) watchSpelling(group []byte, from int, checks []int, exists func(group []byte) bool) {
	respelled := record.HasSpellings(record.Borrow(group[from:]))
	if len(checks) == 0 || !respelled && u.table.Counts.Respelled == 0 {
		return
	}
	plain := appendByValue(nil, group, from)
	other, found := u.table.Get(nil, u.ownKey(spellingKind, plain))
	if respelled && !found {
		u.table.Put(u.name, group, false)
		u.table.Counts.Respelled++
		found = exists(plain)
	}
	if respelled {
		other = group
	}
	if found {
		u.env.Findings[checks[min(firstRespelled(record.Borrow(other[from:])), len(checks)-1)]].Seen |= expr.SawTwoSpellings
	}
}

// forgetSpelling takes a group that has gone.
func (u *Updater) forgetSpelling(group []byte, from int) {
	if u.table.Counts.Respelled == 0 {
		return
	}
	if kept, found := u.table.Get(nil, u.ownKey(spellingKind, appendByValue(nil, group, from))); found && bytes.Equal(kept, group) {
		u.table.Delete(u.name)
		u.table.Counts.Respelled--
	}
}
