package ops

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// KeyPrefix names the slots of what every reduce step works within: a window and an output.
// Either may be absent, with record.NoSlot. They are the start of each key.
type KeyPrefix struct {
	Start, End, Output record.Slot
	// Scheme made the window.
	Scheme *windows.Scheme
	// ByPane is set if Start and End hold a pane, whose windows the reduce step must make.
	ByPane bool
}

// NoPrefix is the KeyPrefix of rows that have no window and no output.
func NoPrefix() KeyPrefix {
	return KeyPrefix{Start: record.NoSlot, End: record.NoSlot, Output: record.NoSlot}
}

// Windowed reports whether rows have a window.
func (p *KeyPrefix) Windowed() bool { return p.End != record.NoSlot }

func (p *KeyPrefix) window(row []record.Value) windows.Window {
	return windows.Window{Start: row[p.Start].Instant(), End: row[p.End].Instant()}
}

// AppendKey writes the start of a row's key.
func (p *KeyPrefix) AppendKey(dst []byte, row []record.Value) []byte {
	if p.Windowed() {
		dst = p.window(row).AppendKey(dst)
	}
	if p.Output != record.NoSlot {
		dst = record.Append(dst, row[p.Output])
	}
	return dst
}

// Restore is the inverse of AppendKey.
func (p *KeyPrefix) Restore(key []byte, row []record.Value) {
	if p.Windowed() {
		window := windows.FromKey(key)
		row[p.Start], row[p.End] = p.Scheme.Value(window.Start), p.Scheme.Value(window.End)
		key = key[windows.KeyBytes:]
	}
	if p.Output != record.NoSlot {
		row[p.Output], _ = record.Decode(record.Borrow(key))
	}
}

// length returns the length of what AppendKey wrote at the start of key, and of some values after that.
func (p *KeyPrefix) length(key []byte, values int) int {
	rest := record.Borrow(key)
	if p.Windowed() {
		rest = rest[windows.KeyBytes:]
	}
	if p.Output != record.NoSlot {
		values++
	}
	for range values {
		rest = record.Skip(rest)
	}
	return len(key) - len(rest)
}

// valueGroup is group for a key whose values make a group. Those that differ only in spellings meet, so that this can be told.
func (p *KeyPrefix) valueGroup(key []byte, scratch *[]byte) []byte {
	return p.group(byValue(key, p.length(key, 0), scratch))
}

// group returns the part of a group's key that picks its partition. Panes of one window must meet.
func (p *KeyPrefix) group(key []byte) []byte {
	if p.ByPane {
		return key[windows.KeyBytes:]
	}
	return key
}
