package ops_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/ops"
)

// wordList is the aggregate `list`, for words, as a user would write it.
type wordList struct{ words []string }

func (l *wordList) Add(word string) error { l.words = append(l.words, word); return nil }
func (l *wordList) Merge(other *wordList) { l.words = append(l.words, other.words...) }

func (l *wordList) Result() ([]string, error) { return slices.Sorted(slices.Values(l.words)), nil }

func (l *wordList) MarshalBinary() ([]byte, error) { return []byte(strings.Join(l.words, " ")), nil }

func (l *wordList) UnmarshalBinary(encoded []byte) error {
	l.words = strings.Fields(string(encoded))
	return nil
}

type worded struct {
	Word string `json:"word"`
}

type wordsRow struct {
	Words []string `json:"words"`
}

// listWords gives what `list` does, from values that it has kept while it ranged over them again and again.
func listWords(group iter.Seq[worded], emit func(wordsRow)) error {
	kept, pairs := slices.Collect(group), 0
	for range group {
		break
	}
	for range group {
		for range group {
			pairs++
		}
	}
	if pairs != len(kept)*len(kept) || !slices.Equal(kept, slices.Collect(group)) {
		return errors.New("the passes differ")
	}
	var row wordsRow
	for _, record := range kept {
		row.Words = append(row.Words, record.Word)
	}
	emit(row)
	return nil
}

func customExtensions() extension.Set {
	return extension.Set{
		extension.NewAggregate("word_list", func() *wordList { return new(wordList) }),
		extension.NewReducer("list_words", listWords),
		extension.NewReducer("echo", func(group iter.Seq[worded], emit func(worded)) error {
			for record := range group {
				emit(record)
			}
			return nil
		}),
	}
}

func TestUsersCodeAgreesWithTheBuiltInList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		window := rapid.SampledFrom([]string{"none", "10s", "{size: 30s, every: 10s}", "{size: 30s, grow: 10s}", "{gap: 5s}"}).Draw(t, "window")
		lines := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf(`{"ts":%d,"k":%d,"word":%q}`, rapid.IntRange(1e9, 1e9+60).Draw(t, "ts"), rapid.IntRange(0, 2).Draw(t, "k"),
				rapid.StringMatching(`[ab]{1,3}`).Draw(t, "word"))
		}), 0, 40).Draw(t, "lines")
		rowsOf := func(step string, s setup) []string {
			c := newCluster(t, load(t, "input: {time: ts}\nsteps:\n- window: "+window+"\n- "+step, customExtensions()...), s)
			for _, line := range lines {
				c.add(0, line)
			}
			return append(c.finish(), c.rejects...)
		}
		want, s := rowsOf("aggregate: {by: k, values: {words: list(word)}}", plainSetup()), drawSetup(t)
		sameRows(t, "the aggregate", rowsOf("aggregate: {by: k, values: {words: word_list(word)}}", s), want)
		if !strings.Contains(window, "gap") {
			sameRows(t, "the reducer", rowsOf("reduce: {with: list_words, by: k}", s), want)
		}
	})
}

// echoing returns a cluster that holds one group, which its reducer emits again.
func echoing(t *testing.T, s setup, records int) *cluster {
	c := newCluster(t, load(t, "steps: {reduce: {with: echo}}", customExtensions()...), s)
	for i := range records {
		c.add(0, fmt.Sprintf(`{"word":"word number %d"}`, i))
	}
	c.flush(0)
	return c
}

func (c *cluster) releaseTo(emit func() bool) error {
	return c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool { return emit() })
}

func TestAReducersGroupAndItsRowsSpill(t *testing.T) {
	const memoryBytes, records = 4000, 5000
	c, rows := echoing(t, setup{senders: 1, partitions: 1, blockBytes: 1000, memoryBytes: memoryBytes}, records), 0
	must(t, c.releaseTo(func() bool {
		rows++
		if rows == 1 && (c.memory.Used() > memoryBytes || len(c.spill.blocks) < 150) {
			t.Errorf("the group and its rows lie in %d bytes of memory and %d spilled blocks", c.memory.Used(), len(c.spill.blocks))
		}
		return rows < records-1
	}))
	c.close()
	if rows != records-1 {
		t.Errorf("got %d rows, and stopped at %d", rows, records-1)
	}
}

func TestAReducerIsNotBlamedForTheDisk(t *testing.T) {
	const records = 30
	s := setup{senders: 1, partitions: 1, blockBytes: 100}
	sound := echoing(t, s, records)
	must(t, sound.releaseTo(func() bool { return true }))
	for read := 1; read <= sound.spill.reads; read++ {
		c, rows := echoing(t, s, records), 0
		c.spill.failingRead = read
		err := c.releaseTo(func() bool { rows++; return true })
		c.close()
		if !errors.Is(err, io.ErrUnexpectedEOF) || rows > 0 && read <= sound.spill.reads/2 {
			t.Errorf("with read %d failing: %d rows and the error %v", read, rows, err)
		}
	}
}
