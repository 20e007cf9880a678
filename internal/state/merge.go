package state

import "bytes"

// Merge reads several runs as one, and uses them up as it goes. Equal keys come in the order of
// their runs. After an error it is no longer Valid, so check Err at the end.
type Merge struct {
	heap  []source
	limit []byte
	err   error
}

type source struct {
	*Run
	rank int
}

// NewMerge merges the entries whose keys are below limit, or all if limit is nil.
func NewMerge(runs []*Run, limit []byte) *Merge {
	m := &Merge{limit: limit}
	if len(runs) > 0 {
		m.err = runs[0].memory.interrupt()
	}
	for rank, r := range runs {
		if !r.valid && m.err == nil {
			m.err = r.advance()
		}
		if r.valid {
			m.heap = append(m.heap, source{r, rank})
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return m
}

// Valid reports whether there is a current entry.
func (m *Merge) Valid() bool {
	return len(m.heap) > 0 && m.err == nil && (m.limit == nil || bytes.Compare(m.heap[0].key, m.limit) < 0)
}

// Key returns the current key, which stays valid until Next.
func (m *Merge) Key() []byte { return m.heap[0].key }

// Value returns the current value, which stays valid until Next.
func (m *Merge) Value() []byte { return m.heap[0].value }

// At reports whether there is a current entry and it has this key.
func (m *Merge) At(key []byte) bool { return m.Valid() && bytes.Equal(m.Key(), key) }

// Under reports whether there is a current entry and its key starts with prefix.
func (m *Merge) Under(prefix []byte) bool { return m.Valid() && bytes.HasPrefix(m.Key(), prefix) }

// Next moves to the next entry.
func (m *Merge) Next() {
	m.err = m.heap[0].advance()
	if !m.heap[0].valid {
		last := len(m.heap) - 1
		m.heap[0], m.heap = m.heap[last], m.heap[:last]
	}
	m.sink(0)
}

// Err returns the error that ended the merge early.
func (m *Merge) Err() error { return m.err }

// Copy writes the remaining entries to out.
func Copy(in *Merge, out *Writer) {
	for ; in.Valid(); in.Next() {
		out.Add(in.Key(), in.Value())
	}
}

func (m *Merge) sink(i int) {
	h := m.heap
	for {
		child := 2*i + 1
		if child >= len(h) {
			return
		}
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}

func (s source) before(other source) bool {
	c := bytes.Compare(s.key, other.key)
	return c < 0 || c == 0 && s.rank < other.rank
}
