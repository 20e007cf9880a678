package state

// Index numbers distinct keys from 0, in the order in which they were added. The zero Index is empty.
type Index struct{ table Table }

// Add returns key's number, and whether the key is new.
func (x *Index) Add(key []byte) (number int, added bool) {
	x.table.ValueBytes = FieldBytes[int]()
	ref, added := x.table.Add(key)
	if added {
		*x.number(ref) = x.Len() - 1
	}
	return *x.number(ref), added
}

func (x *Index) number(ref Ref) *int { return Field[int](x.table.Row(ref), 0) }

// Find returns key's number, if the index has the key. Goroutines may share it.
func (x *Index) Find(key []byte) (int, bool) {
	ref := x.table.Find(key)
	if ref == NoRef {
		return 0, false
	}
	return *x.number(ref), true
}

// Key returns the key with a number.
func (x *Index) Key(number int) []byte { return x.table.Key(x.table.refs[number]) }

// Each calls visit with the keys in their order.
func (x *Index) Each(s *Sorter, visit func(number int, key []byte)) {
	s.Each(&x.table.Entries, func(ref Ref) { visit(*x.number(ref), x.table.Key(ref)) })
}

// Len returns the number of keys.
func (x *Index) Len() int { return x.table.Len() }

// Bytes returns about how much memory the keys take.
func (x *Index) Bytes() int { return x.table.Bytes() }

// Reset drops all keys.
func (x *Index) Reset() { x.table.Reset() }
