package state_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func TestEachBlockReadsAloneAndKeepsToItsSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, blockBytes := drawRun(t), drawBlockBytes(t)
		var got []entry
		for _, b := range blocksOf(want, blockBytes) {
			entries := read(t, merge(runOf(t, ample(), b)))
			if len(b) > blockBytes && len(entries) > 1 {
				t.Fatalf("a block has %d entries in %d bytes", len(entries), len(b))
			}
			got = append(got, entries...)
		}
		sameEntries(t, got, want)
	})
}

func TestBlocksAreMessagePack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawRun(t)
		var got []entry
		for _, b := range blocksOf(want, drawBlockBytes(t)) {
			rest, key := bytes.NewReader(b), ""
			for decoder := msgpack.NewDecoder(rest); rest.Len() > 0; {
				var shared int
				var suffix, value []byte
				must(t, decoder.DecodeMulti(&shared, &suffix, &value))
				key = key[:shared] + string(suffix)
				got = append(got, entry{key, string(value)})
			}
		}
		sameEntries(t, got, want)
	})
}

func TestDamagedBlocksAreRefused(t *testing.T) {
	sound := state.Block("\x00\xc4\x01a\xc4\x00")
	for name, damaged := range map[string]state.Block{
		"empty":                   nil,
		"no value":                sound[:4],
		"a length past the end":   state.Block("\x00\xc6\xff\xff\xff\xffa"),
		"shares what is not here": state.Block("\x05\xc4\x00\xc4\x00"),
		"another type":            state.Block("\xa1a"),
	} {
		for _, blocks := range [][]state.Block{{damaged, sound}, {sound, damaged, sound}, {sound, damaged}} {
			store := state.NewStore(ample(), 100, state.Copy)
			added := store.Add(0, blocks)
			if _, err := entriesOf(store.Drain(nil)); !errors.Is(errors.Join(added, err), state.ErrCorrupt) {
				t.Errorf("%s: %q gives %v, then %v", name, blocks, added, err)
			}
		}
	}
}

func FuzzBlock(f *testing.F) {
	long := strings.Repeat("k", 300)
	f.Add([]byte(blocksOf([]entry{{"", ""}, {"a", "1"}, {"ab", long}, {long, "2"}, {long + "x", ""}}, 1<<16)[0]))
	f.Add([]byte("\xce\xff\xff\xff\xff\xc4\x00\xc4\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		store := state.NewStore(ample(), 100, state.Copy)
		if err := store.Add(0, []state.Block{data}); err != nil {
			if !errors.Is(err, state.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		entries := read(t, store.Drain(nil))
		sameEntries(t, read(t, merge(runOf(t, ample(), blocksOf(entries, 100)...))), entries)
	})
}
