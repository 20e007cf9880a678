package ops_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func joinTypes() []string { return []string{"inner", "left", "right", "full", "semi", "anti"} }

// joinModel is a join of the inputs a and b on k, or on k and v, as a nested loop.
type joinModel struct {
	kind string
	// left is the number of the left input.
	left             int
	compound, closed bool
}

func (m joinModel) inputs() (left, right string) {
	return "ab"[m.left : m.left+1], "ba"[m.left : m.left+1]
}

func (m joinModel) keyNames() []string {
	if m.compound {
		return []string{"k", "v"}
	}
	return []string{"k"}
}

func (m joinModel) step() string {
	left, right := m.inputs()
	return fmt.Sprintf("join: {left: {input: %s, key: [%s]}, right: {input: %s, key: [%[2]s]}, type: %[4]s}", left, strings.Join(m.keyNames(), ", "), right, m.kind)
}

// values returns the values of an event's fields, which start with those of its key, or nulls for none.
func values(e *event) []record.Value {
	if e == nil {
		return make([]record.Value, 5)
	}
	return []record.Value{e.k, e.v, e.x, record.TextOf(e.output), record.TextOf(stamp(e.second))}
}

type joined struct{ left, right *event }

func (m joinModel) loop(lefts, rights []*event) (all []joined) {
	is := func(kinds ...string) bool { return slices.Contains(kinds, m.kind) }
	paired := map[*event]bool{}
	for _, l := range lefts {
		candidates := slices.DeleteFunc(slices.Clone(rights), func(r *event) bool { return m.compound && !equal(l.v, r.v) })
		for _, r := range matches(l.k, candidates, writtenK) {
			paired[l], paired[r] = true, true
			if !is("semi", "anti") {
				all = append(all, joined{l, r})
			}
		}
		if paired[l] && is("semi") || !paired[l] && is("left", "full", "anti") {
			all = append(all, joined{left: l})
		}
	}
	for _, r := range rights {
		if !paired[r] && is("right", "full") {
			all = append(all, joined{right: r})
		}
	}
	return all
}

func (m joinModel) rows(events []event) (rows []string) {
	var sides [2][]*event
	for i, e := range events {
		sides[e.input] = append(sides[e.input], &events[i])
	}
	lefts, rights := sides[m.left], sides[1-m.left]
	all := m.loop(lefts, rights)
	order := func(j joined) []record.Value {
		return slices.Concat(values(cmp.Or(j.left, j.right))[:len(m.keyNames())], values(j.left), values(j.right))
	}
	slices.SortFunc(all, func(a, b joined) int { return slices.CompareFunc(order(a), order(b), record.Compare) })

	names := []string{"k", "v", "x", "o", "t"}
	_, rightInput := m.inputs()
	hasLeft, hasRight := m.closed || lefts != nil, (m.closed || rights != nil) && m.kind != "semi" && m.kind != "anti"
	for _, j := range all {
		var left, right []string
		for i, name := range names {
			if hasLeft {
				left = append(left, fmt.Sprintf("%q:%s", name, values(j.left)[i]))
			}
			if hasLeft || slices.Contains(m.keyNames(), name) {
				name = rightInput + "_" + name
			}
			if hasRight {
				right = append(right, fmt.Sprintf("%q:%s", name, values(j.right)[i]))
			}
		}
		rows = append(rows, strings.Join(append(left, right...), ","))
	}
	return rows
}

func TestJoinLaws(t *testing.T) {
	for _, kind := range joinTypes() {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			f := drawFrame(t)
			m := joinModel{kind: kind, left: rapid.IntRange(0, 1).Draw(t, "left"), compound: rapid.Bool().Draw(t, "compound"), closed: f.closed}
			obeys(t, f, 2, m.step(), m.rows)
		}))
	}
}

// joinOf returns a cluster that has the lines of the inputs l and r, to be joined on k.
func joinOf(t *testing.T, s setup, kind, then string, lefts, rights []string) *cluster {
	c := newCluster(t, load(t, "inputs: {l: {}, r: {}}\nsteps:\n- join: {left: {input: l, key: k}, right: {input: r, key: k}, type: "+kind+"}\n"+then), s)
	for input, lines := range [][]string{lefts, rights} {
		for _, line := range lines {
			c.add(input, line)
		}
	}
	return c
}

func TestJoinNamesFieldsAlikeInAllPartitions(t *testing.T) {
	lefts, rights := []string{`{"k":1}`, `{"k":2,"name":"li"}`}, []string{`{"k":1,"name":"tea"}`, `{"k":3,"name":"ink","n":2}`}
	want := []string{
		`{"k":1,"r_k":1,"r_name":"tea"}`,
		`{"k":2,"name":"li","r_k":null,"r_name":null,"n":null}`,
		`{"k":null,"name":null,"r_k":3,"r_name":"ink","n":2}`,
	}
	s := plainSetup()
	for s.partitions = 1; s.partitions <= 256; s.partitions++ {
		c := joinOf(t, s, "full", "", lefts, rights)
		c.flush(0)
		if got, want := c.flushedEntries, len(lefts)+2*s.partitions; got != want {
			t.Fatalf("2 records with 2 fields make %d entries for %d partitions, want %d", got, s.partitions, want)
		}
		sameRows(t, fmt.Sprint(s.partitions, " partitions"), c.finish(), want)
	}
}

func TestJoinLosesNoField(t *testing.T) {
	for _, c := range []struct{ then, left, right, want string }{
		{"", `{"k":1,"a":1,"r_a":2}`, `{"k":1,"a":3,"r_a":4}`, `{"k":1,"a":1,"r_a":2,"r_k":1,"r_r_a":3,"r_r_r_a":4}`},
		{"", `{"k":1}`, `{"k":1,"r_k":2}`, `{"k":1,"r_r_k":1,"r_k":2}`},
		{"- select: [r_a.b]", `{"k":1}`, `{"k":1,"a":{"b":2}}`, `{"r_a.b":2}`},
		{"- select: [a, r_a]", `{"k":1,"r_a":2}`, `{"k":1,"a":3}`, `{"a":3,"r_a":2}`},
		{"- select: [a, r_a]", "", `{"k":1,"a":3}`, `{"a":null,"r_a":3}`},
	} {
		sameRows(t, c.then, joinOf(t, plainSetup(), "right", c.then, strings.Fields(c.left), []string{c.right}).finish(), []string{c.want})
	}
}

func TestJoinMatchesTimesInAnyZone(t *testing.T) {
	const job = `inputs: {l: {}, r: {time: {field: k, zone: Asia/Tokyo}}}
steps:
- join: {left: {input: l, key: time(k)}, right: {input: r, key: time(k)}, type: semi}`
	c := newCluster(t, load(t, job), plainSetup())
	c.add(0, `{"k":"2026-03-01T00:00:00Z"}`)
	c.add(1, `{"k":"2026-03-01 09:00:00"}`)
	sameRows(t, job, c.finish(), []string{`{"k":"2026-03-01T00:00:00Z"}`})
}

func hotKey(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"k":1,"n":%d}`, i)
	}
	return lines
}

func TestAHotKeySpills(t *testing.T) {
	const memoryBytes, lefts, rights = 4000, 3, 5000
	c := joinOf(t, setup{senders: 1, partitions: 1, blockBytes: 1000, memoryBytes: memoryBytes}, "full", "", hotKey(lefts), hotKey(rights))
	c.flush(0)
	c.flush(1)
	rows := 0
	must(t, c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool {
		// By now the store has let go of the right records.
		rows++
		if rows == rights && (c.memory.Used() > memoryBytes || len(c.spill.blocks) < 50) {
			t.Errorf("the key's records lie in %d bytes of memory and %d spilled blocks", c.memory.Used(), len(c.spill.blocks))
		}
		return true
	}))
	c.close()
	if rows != lefts*rights {
		t.Errorf("got %d rows, want %d", rows, lefts*rights)
	}
}

func TestJoinReportsAFullDisk(t *testing.T) {
	c := joinOf(t, setup{senders: 1, partitions: 1, blockBytes: 100}, "left", "", hotKey(1), hotKey(100))
	c.flush(0)
	c.flush(1)
	c.spill.broken = errors.New("no space left")
	err := c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool {
		t.Error("a row was emitted")
		return true
	})
	if !errors.Is(err, c.spill.broken) {
		t.Errorf("the error is %v", err)
	}
}

func TestJoinStopsWhenToldTo(t *testing.T) {
	records := append(hotKey(20), `{}`, `{}`, `{"k":0}`)
	for _, kind := range joinTypes() {
		for _, last := range []int{1, 3, 30} {
			s := setup{senders: 1, partitions: 1, blockBytes: 50, flushes: 1}
			c, emitted := joinOf(t, s, kind, "", records[:22], records), 0
			must(t, c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool {
				emitted++
				return emitted < last
			}))
			c.close()
			if emitted != min(last, len(joinOf(t, s, kind, "", records[:22], records).finish())) {
				t.Errorf("%s emitted %d rows, and was stopped at %d", kind, emitted, last)
			}
		}
	}
}

func TestSemiJoinShufflesEachRightKeyOnce(t *testing.T) {
	c := joinOf(t, plainSetup(), "semi", "", hotKey(2), hotKey(1000))
	sameRows(t, "", c.finish(), hotKey(2))
	if c.flushedEntries != 3 {
		t.Errorf("flushed %d entries, want 3", c.flushedEntries)
	}
}

func TestJoinBoundsTheNamesOfFields(t *testing.T) {
	for names, rejects := range map[int]int{10_000: 0, 10_001: 1} {
		lefts := []string{`{"k":1}`}
		for i := range names - 1 {
			lefts = append(lefts, fmt.Sprintf(`{"f%d":0}`, i))
		}
		c := joinOf(t, plainSetup(), "inner", "", lefts, hotKey(1))
		if rows := c.finish(); len(rows) != 1-rejects || len(c.rejects) != rejects || rejects > 0 && !strings.Contains(c.rejects[0], "limit of 10,000") {
			t.Errorf("%d names give the rows %q and the rejects %q", names, rows, c.rejects)
		}
	}
}
