package ops

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// A list is stored as its version, the filter's number of bits and of hashes, the size of the rest,
// the filter's words, and then, if it is exact, each key after its length.
const (
	listVersion     = 1
	listHeaderBytes = 1 + 8 + 8 + 8
	// maxKeyListBytes bounds what each node must hold of a list.
	maxKeyListBytes = 2 << 30
	// minListCapacity is what a short list's filter is sized for. The rate that a filter of a
	// few dozen bits really has can be far from the one asked for.
	minListCapacity = 1000
)

var errDamagedList = errors.New("the stored list is damaged")

// BuildList returns the stored form of a list of keys, with a filter sized for them.
func BuildList(keys iter.Seq2[[]byte, error], rate float64, exact bool) ([]byte, error) {
	var hashes []uint64
	var plain []byte
	for key, err := range keys {
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, xxhash.Sum64(key))
		if exact {
			plain = state.AppendSized(plain, key)
		}
		if len(plain) > maxKeyListBytes || 8*len(hashes) > maxKeyListBytes {
			return nil, errors.New("the list is larger than the limit of 2 GiB")
		}
	}
	filter := bloom.NewWithEstimates(uint(max(len(hashes), minListCapacity)), rate)
	var buf [8]byte
	for _, hash := range hashes {
		filter.Add(binary.LittleEndian.AppendUint64(buf[:0], hash))
	}
	words := filter.BitSet().Words()
	stored := append(make([]byte, 0, listHeaderBytes+8*len(words)+len(plain)), listVersion)
	for _, word := range [][]uint64{{uint64(filter.Cap()), uint64(filter.K()), uint64(8*len(words) + len(plain))}, words} {
		for _, w := range word {
			stored = binary.LittleEndian.AppendUint64(stored, w)
		}
	}
	return append(stored, plain...), nil
}

// BloomList tests whether a key is on a list. It is safe for concurrent use.
type BloomList struct {
	filter *bloom.BloomFilter
	// keys confirms the filter's hits, unless it is nil.
	keys *state.Index
}

// OpenList reads what BuildList returned.
func OpenList(stored []byte, exact bool) (*BloomList, error) {
	if len(stored) < listHeaderBytes {
		return nil, errDamagedList
	}
	if stored[0] != listVersion {
		return nil, fmt.Errorf("the stored list has format version %d, and this Riffle reads %d; upgrade it", stored[0], listVersion)
	}
	bits, hashes := binary.LittleEndian.Uint64(stored[1:]), binary.LittleEndian.Uint64(stored[9:])
	rest := stored[listHeaderBytes:]
	if binary.LittleEndian.Uint64(stored[17:]) != uint64(len(rest)) || bits == 0 || bits > uint64(len(rest)/8)*64 || hashes == 0 || hashes > 64 {
		return nil, errDamagedList
	}
	words := make([]uint64, (bits+63)/64)
	for i := range words {
		words[i], rest = binary.LittleEndian.Uint64(rest), rest[8:]
	}
	list := &BloomList{filter: bloom.FromWithM(words, uint(bits), uint(hashes))}
	if exact {
		list.keys = new(state.Index)
	}
	for exact && len(rest) > 0 {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return nil, errDamagedList
		}
		list.keys.Add(rest[n : n+int(size)])
		rest = rest[n+int(size):]
	}
	return list, nil
}

// Has reports whether key is on the list. Unless the list is exact, a yes may be wrong.
func (l *BloomList) Has(key []byte) bool {
	var buf [8]byte
	if !l.filter.Test(binary.LittleEndian.AppendUint64(buf[:0], xxhash.Sum64(key))) {
		return false
	}
	if l.keys == nil {
		return true
	}
	_, found := l.keys.Find(key)
	return found
}

// hasValue reports whether v, or any element of it, is on the list.
func (l *BloomList) hasValue(e *Env, v record.Value) bool {
	has := func(v record.Value) bool {
		e.scratch = record.AppendText(e.scratch[:0], v)
		if !v.IsNull() && l.Has(e.scratch) {
			return true
		}
		return v.AsKey() != v && l.Has(record.AppendText(e.scratch[:0], v.AsKey()))
	}
	if v.Kind() != record.List {
		return has(v)
	}
	for element := range v.Elements() {
		if has(element) {
			return true
		}
	}
	return false
}

// Bloom keeps the rows whose value, or any element of it, is on the list; or else all the others.
func Bloom(value expr.Eval, list *BloomList, keepMembers bool) Step {
	return func(next Run) Run {
		return func(e *Env) {
			if list.hasValue(e, value(&e.Env)) == keepMembers {
				next(e)
			}
		}
	}
}
