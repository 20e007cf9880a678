package state_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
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

func TestABlockIsWrittenAsItWasReleased(t *testing.T) {
	const noon = 1_772_366_400_000_000_000
	var entries []entry
	respelled, _ := record.ParseNumber("007.50", '.')
	for i, v := range []record.Value{record.NullValue(), record.Int(-12), record.Int(0), respelled, record.TimeOf(noon), record.TextOf("a\x00"),
		record.TextOf("ab"), record.ListOf(string(record.Append(nil, record.Int(1)))), record.ObjectOf(string(record.AppendField(nil, "k", record.Int(1))))} {
		entries = append(entries, entry{string(record.Append(nil, v)), string(rune(i))})
	}
	const want = "00c40102c4010000c404057de702c4010100c4020602c4010200c40b078196013030372e353000c4010300c40b089898b5d9b3d680" +
		"008000c4010400c4050961010100c4010502c4026200c4010600c4060a0781140200c4010700c4090b096b000781140200c40108"
	if got := hex.EncodeToString(blocksOf(entries, 1<<10)[0]); got != want {
		t.Errorf("the block is now %s", got)
	}
}
