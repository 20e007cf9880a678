package ops_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/riffle/riffle/internal/ops"
)

func storedList(t testing.TB, rate float64, exact bool, keys ...string) []byte {
	stored, err := ops.BuildList(func(yield func([]byte, error) bool) {
		for _, key := range keys {
			if !yield([]byte(key), nil) {
				return
			}
		}
	}, rate, exact)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func listOf(t *testing.T, rate float64, exact bool, keys ...string) *ops.BloomList {
	list, err := ops.OpenList(storedList(t, rate, exact, keys...), exact)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestListMissesNoMemberAndPassesOthersAtItsRate(t *testing.T) {
	const strangers = 300_000
	for _, c := range []struct {
		keys        int
		rate        float64
		exact       bool
		least, most float64
	}{
		{50_000, 0.1, false, 0.09, 0.11}, {50_000, 0.01, false, 0.009, 0.011}, {50_000, 0.001, false, 0.0008, 0.0012},
		{50_000, 0.1, true, 0, 0}, {3, 0.001, false, 0, 0.001}, {0, 0.5, false, 0, 0}, {1000, 1e-12, false, 0, 0},
	} {
		keys := make([]string, c.keys)
		for i := range keys {
			keys[i] = strconv.Itoa(i)
		}
		list, passed := listOf(t, c.rate, c.exact, keys...), 0.0
		for i := range c.keys + strangers {
			switch has := list.Has([]byte(strconv.Itoa(i))); {
			case i < c.keys && !has:
				t.Fatalf("%+v: %d is missed", c, i)
			case i >= c.keys && has:
				passed++
			}
		}
		if rate := passed / strangers; rate < c.least || rate > c.most {
			t.Errorf("%+v: the rate is %v", c, rate)
		}
	}
}

func TestBloomGoesBySpellingAndByAnyElement(t *testing.T) {
	list := listOf(t, 0.001, true, "7", "ann", "")
	for value, member := range map[string]bool{
		`"ann"`: true, "7": true, `"7"`: true, `["bob", 7, "eve"]`: true,
		`"Ann"`: false, "7.0": false, "null": false, "[]": false, `["bob", null]`: false,
	} {
		for _, keepMembers := range []bool{true, false} {
			if kept := newChain(ops.Bloom(compile("x"), list, keepMembers)).send(valueOf(value)) != ""; kept != (member == keepMembers) {
				t.Errorf("where members are kept: %t, %s is kept: %t", keepMembers, value, kept)
			}
		}
	}
}

func TestUnreadableListFailsTheBuild(t *testing.T) {
	cause := errors.New("cut short")
	if _, err := ops.BuildList(func(yield func([]byte, error) bool) { yield(nil, cause) }, 0.1, false); !errors.Is(err, cause) {
		t.Errorf("the error is %v", err)
	}
}

func TestTruncatedListIsRefused(t *testing.T) {
	stored := storedList(t, 0.5, true, "ann", "bob")
	for size := range len(stored) {
		if _, err := ops.OpenList(stored[:size], true); err == nil {
			t.Errorf("%d of %d bytes are taken for a list", size, len(stored))
		}
	}
}

func FuzzOpenList(f *testing.F) {
	f.Add(storedList(f, 0.9, true, "ann", "bob"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		exact, err := ops.OpenList(stored, true)
		if err != nil {
			return
		}
		if rough, err := ops.OpenList(stored, false); err != nil || exact.Has([]byte("ann")) && !rough.Has([]byte("ann")) {
			t.Fatalf("the filter alone misses a member, or fails: %v", err)
		}
	})
}
