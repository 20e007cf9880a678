package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// groupBytes is the size of what stands for the group at the start of a member's key: first the
// number of a waiting row, then the group's Ref, and last its rank.
const groupBytes = 4

// members counts the values of an aggregate's series, in a combiner. A key is the group, the series and the value.
type members struct {
	// table has the count of each, unless it has stepped aside.
	table  combiningTable
	groups *combiningTable
	// rankAt is where a group's row has its rank.
	rankAt int
	// waiting past applied are only pushed.
	waiting state.Strings
	applied int
	refs    []state.Ref
}

// newMembers makes room for a rank in the rows of the groups, if there are any series.
func newMembers(groups *combiningTable, series int) *members {
	m := &members{groups: groups, rankAt: groups.ValueBytes}
	if series > 0 {
		groups.ValueBytes += state.FieldBytes[uint32]()
	}
	m.table.ValueBytes = state.FieldBytes[uint64]()
	return m
}

func (m *members) push(row, series int, v record.Value) {
	if !v.IsNull() {
		m.waiting.End(record.AppendKey(append(binary.BigEndian.AppendUint32(m.waiting.Begin(), uint32(row)), byte(series)), v))
	}
}

// addWaiting takes the groups of the waiting rows.
func (m *members) addWaiting(groups []state.Ref) {
	if m.waiting.Len() == 0 {
		return
	}
	for i := range m.waiting.Len() {
		key := m.waiting.At(i)
		binary.BigEndian.PutUint32(key, uint32(groups[binary.BigEndian.Uint32(key)]))
	}
	m.refs = m.table.addAll(m.refs[:0], &m.waiting)
	if !m.table.Bypass {
		for _, ref := range m.refs {
			*state.Field[uint64](m.table.Row(ref), 0)++
		}
	}
	m.waiting.Truncate(0)
	m.applied = 0
}

func (m *members) bytes() int { return m.table.bytes() }

func (m *members) rank(group state.Ref) *uint32 {
	return state.Field[uint32](m.groups.Row(group), m.rankAt)
}

// flush calls group with each in order, and after it member with the series and the value of each of its own.
func (m *members) flush(sorter *state.Sorter, group func(state.Ref), member func(key []byte, count uint64)) {
	order := make([]state.Ref, 0, m.groups.Len())
	sorter.Each(&m.groups.Entries, func(ref state.Ref) {
		*m.rank(ref) = uint32(len(order))
		order = append(order, ref)
	})
	for _, ref := range m.table.Refs() {
		key := m.table.Key(ref)
		binary.BigEndian.PutUint32(key, *m.rank(state.Ref(binary.BigEndian.Uint32(key))))
	}
	var last []byte
	var count uint64
	written, distinct := 0, 0
	writeLast := func() {
		if last == nil {
			return
		}
		for ; written <= int(binary.BigEndian.Uint32(last)); written++ {
			group(order[written])
		}
		member(last[groupBytes:], count)
		distinct++
	}
	sorter.Each(&m.table.Entries, func(ref state.Ref) {
		key, value := m.table.At(ref)
		if !bytes.Equal(key, last) {
			writeLast()
			last, count = key, 0
		}
		if len(value) == 0 {
			count++
		} else {
			count += *state.Field[uint64](m.table.Row(ref), 0)
		}
	})
	writeLast()
	for _, ref := range order[written:] {
		group(ref)
	}
	m.table.restart(distinct)
	m.table.ValueBytes = state.FieldBytes[uint64]()
	if m.table.Bypass {
		m.table.ValueBytes = 0
	}
}
