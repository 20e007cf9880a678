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
	// packers has one for each series that may have packs, and is nil for the others.
	packers []*packer
	scratch []byte
}

// newMembers makes room for a rank in the rows of the groups, if there are any series.
func newMembers(groups *combiningTable, a *Aggregate) *members {
	m := &members{groups: groups, rankAt: groups.ValueBytes, packers: make([]*packer, len(a.Series))}
	if len(a.Series) > 0 {
		groups.ValueBytes += state.FieldBytes[uint32]()
	}
	for _, call := range a.Calls {
		// Panes are read for many windows, and so are better sorted once.
		if call.ByRank && !a.Prefix.ByPane {
			m.packers[call.Series] = new(packer)
		}
	}
	m.table.ValueBytes = state.FieldBytes[uint64]()
	return m
}

func (m *members) push(row, series int, v record.Value) {
	if !v.IsNull() {
		m.waiting.End(record.AppendKey(append(binary.BigEndian.AppendUint32(m.waiting.Begin(), uint32(row)), byte(series)), v))
	}
}

// pushAll takes the values of the rows from the first on. Live traffic has no
// packs, since they would grow with every record, where members grow only with new values.
func (m *members) pushAll(first, series int, values []record.Value, live bool) {
	// So many members cost less than packs, if they are all there are.
	const fewMembers = 1 << 13
	p := m.packers[series]
	packs := p != nil && !live && m.table.Len() >= fewMembers
	for i := range values {
		if !packs || !p.push(first+i, &values[i]) {
			m.push(first+i, series, values[i])
		}
	}
}

// eachPacker calls visit with the series that have one.
func (m *members) eachPacker(visit func(*packer)) {
	for _, p := range m.packers {
		if p != nil {
			visit(p)
		}
	}
}

func (m *members) discard() {
	m.waiting.Truncate(m.applied)
	m.eachPacker((*packer).discard)
}

// addWaiting takes the groups of the waiting rows.
func (m *members) addWaiting(groups []state.Ref) {
	m.eachPacker(func(p *packer) { p.addWaiting(groups) })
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

func (m *members) bytes() int {
	total := m.table.bytes()
	m.eachPacker(func(p *packer) { total += p.bytes() })
	return total
}

func (m *members) rank(group state.Ref) *uint32 {
	return state.Field[uint32](m.groups.Row(group), m.rankAt)
}

// flush calls group with each in order, and after it entry with the rest of the key and the value of each of its packs and members.
func (m *members) flush(sorter *state.Sorter, group func(state.Ref), entry func(key, value []byte)) {
	order := make([]state.Ref, 0, m.groups.Len())
	sorter.Each(&m.groups.Entries, func(ref state.Ref) {
		*m.rank(ref) = uint32(len(order))
		order = append(order, ref)
	})
	for _, ref := range m.table.Refs() {
		key := m.table.Key(ref)
		binary.BigEndian.PutUint32(key, *m.rank(state.Ref(binary.BigEndian.Uint32(key))))
	}
	m.eachPacker(func(p *packer) { p.deal(&m.groups.Table, m.rank) })
	// Each group has a turn for itself, and then one for the packs of each series.
	turns, turn := 1+len(m.packers), 0
	writeUpTo := func(end int) {
		for ; turn < end; turn++ {
			rank, series := turn/turns, turn%turns-1
			if series < 0 {
				m.groups.PrefetchAfter(order[rank:])
				group(order[rank])
			} else if p := m.packers[series]; p != nil {
				m.scratch = append(m.scratch[:0], byte(series), record.End)
				p.each(rank, func(pack []byte) { entry(m.scratch, pack) })
			}
		}
	}
	var last []byte
	var count uint64
	distinct := 0
	writeLast := func() {
		if last != nil {
			writeUpTo(int(binary.BigEndian.Uint32(last))*turns + int(last[groupBytes]) + 2)
			m.scratch = binary.AppendUvarint(m.scratch[:0], count)
			entry(last[groupBytes:], m.scratch)
			distinct++
		}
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
	writeUpTo(len(order) * turns)
	m.table.restart(distinct)
	m.table.ValueBytes = state.FieldBytes[uint64]()
	if m.table.Bypass {
		m.table.ValueBytes = 0
	}
}
