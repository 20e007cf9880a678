package state_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func drawMany(t *rapid.T) []string {
	count := rapid.SampledFrom([]int{0, 3, 30, 600}).Draw(t, "count")
	return rapid.SliceOfN(awkwardStrings(), count, count).Draw(t, "strings")
}

func TestSortedIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawMany(t)
		var list state.Strings
		var want []uint32
		for i, s := range all {
			list.Add([]byte("dropped"))
			list.Truncate(i)
			list.Add([]byte(s))
			want = append(want, uint32(i))
		}
		slices.SortStableFunc(want, func(a, b uint32) int { return strings.Compare(all[a], all[b]) })
		if got := list.Sorted(); !slices.Equal(got, want) {
			t.Fatalf("the order is %v, want %v", got, want)
		}
	})
}

func TestTableNumbersKeysAsAMapWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table state.Table
		for range 3 {
			numbers := map[string]int{}
			for _, key := range drawMany(t) {
				want, known := numbers[key]
				if got, found := table.Find([]byte(key)); found != known || found && got != want {
					t.Fatalf("Find(%q) = %d, %t; want %d, %t", key, got, found, want, known)
				}
				if !known {
					want = len(numbers)
					numbers[key] = want
				}
				if got, added := table.Add([]byte(key)); got != want || added == known || string(table.Keys.At(got)) != key {
					t.Fatalf("Add(%q) = %d, %t; want %d, %t", key, got, added, want, !known)
				}
			}
			table.Reset()
			if table.Bytes() != 0 {
				t.Fatalf("an empty table has %d bytes", table.Bytes())
			}
		}
	})
}

func TestAddAllNumbersKeysAsAddDoes(t *testing.T) {
	var one, many state.Table
	var keys state.Strings
	// Enough keys that the table fetches ahead, with repeats within a call and the empty key.
	for i := range 60_000 {
		keys.Add(bytes.Repeat(fmt.Append(nil, i*i%20_011), i%4))
		if i%1000 != 999 {
			continue
		}
		for k, got := range many.AddAll(nil, &keys) {
			if want, _ := one.Add(keys.At(k)); int(got) != want {
				t.Fatalf("%q is number %d, want %d", keys.At(k), got, want)
			}
		}
		keys.Truncate(0)
	}
}
