package ops_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func TestCounterShowsTruesOrValues(t *testing.T) {
	for values, want := range map[string]string{
		"[]": "0", "[false, null]": "0", "[true, false, true]": "2",
		`["TX", null, "CA", "TX"]`: `{"CA":1,"TX":2}`,
		`[10, 9, "9", 9.0, true]`:  `{"true":1,"9":2,"9.0":1,"10":1}`,
	} {
		c, counters := newChain(ops.Explode(first, compile("x")), ops.Count(1, compile("first"))), make([]ops.Counter, 2)
		c.send(valueOf(`["never applied"]`))
		c.send(valueOf(values))
		c.ApplyCounts(counters)
		if string(counters[1].AppendJSON(nil)) != want {
			t.Errorf("%s is counted as %s, want %s", values, counters[1].AppendJSON(nil), want)
		}
	}
}

func TestCountersMergeExactly(t *testing.T) {
	for seed, distinct := range []int{999, 1000, 1001, 2500, 9000} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		c, parts, counts := newChain(ops.Count(0, compile("x"))), make([]ops.Counter, 3), map[int]int{}
		var total ops.Counter
		for _, n := range random.Perm(3*distinct + 500) {
			value, part := n%distinct, random.IntN(len(parts))
			c.send(record.Int(int64(value)))
			c.ApplyCounts(parts[part:])
			counts[value]++
			if random.IntN(4000) == 0 {
				total.Merge(parts[part].Counts())
				parts[part] = ops.Counter{}
			}
		}
		for i := range parts {
			total.Merge(parts[i].Counts())
		}
		var want []string
		other := 0
		for i, value := range slices.Sorted(maps.Keys(counts)) {
			if i < 1000 {
				want = append(want, fmt.Sprintf(`"%d":%d`, value, counts[value]))
			} else {
				other += counts[value]
			}
		}
		if other > 0 {
			want = append(want, fmt.Sprintf(`"(other)":%d`, other))
		}
		if got := string(total.AppendJSON(nil)); got != "{"+strings.Join(want, ",")+"}" {
			t.Errorf("%d values are counted as %s", distinct, got)
		}
	}
}

func TestOneRecordCannotCountWithoutBound(t *testing.T) {
	c := newChain(ops.Explode(first, compile("x")), ops.Explode(second, compile("x")), ops.Count(0, compile("x")), ops.Filter(compile("false")))
	long := record.ListOf(strings.Repeat(string(record.Append(nil, record.BoolOf(true))), 2001))
	if got := c.send(long); !strings.HasSuffix(got, "than the limit of 4 million") {
		t.Errorf("got %q", got)
	}
}
