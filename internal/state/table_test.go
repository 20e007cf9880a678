package state_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func drawMany(t *rapid.T) []string {
	count := rapid.SampledFrom([]int{0, 3, 30, 600}).Draw(t, "count")
	return rapid.SliceOfN(awkwardStrings(), count, count).Draw(t, "strings")
}

// sortsStably numbers the keys by their values.
func sortsStably(t fatal, sorter *state.Sorter, keys []string) {
	var list state.Entries
	var got, want []entry
	for i, key := range keys {
		want = append(want, entry{key, fmt.Sprint(i)})
		list.Add([]byte(key), []byte(want[i].value))
	}
	slices.SortStableFunc(want, byKey)
	sorter.Each(&list, func(ref state.Ref) {
		key, value := list.At(ref)
		got = append(got, entry{string(key), string(value)})
	})
	sameEntries(t, got, want)
}

func TestSorterIsStable(t *testing.T) {
	var sorter state.Sorter
	rapid.Check(t, func(t *rapid.T) { sortsStably(t, &sorter, drawMany(t)) })
}

func TestSorterTakesKeysThatItsSampleMisjudges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{"\x00\x01", "0123456789", "a\x00\xff\x7f\x80"} {
		for _, rare := range []string{"", "a common", "a common start\x00", "z"} {
			var keys []string
			for range 5000 {
				key := []byte("a common start")
				for range random.IntN(30) {
					key = append(key, alphabet[random.IntN(len(alphabet))])
				}
				keys = append(keys, string(key))
			}
			keys[1234] = rare
			sortsStably(t, new(state.Sorter), keys)
		}
	}
}

func TestIndexNumbersKeysAsAMapWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table state.Index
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
				if got, added := table.Add([]byte(key)); got != want || added == known || string(table.Key(got)) != key {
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

func TestAddAllAndFindAllDoAsAddAndFind(t *testing.T) {
	var one, many state.Table
	var keys state.Strings
	// Enough keys that the table fetches ahead, with repeats within a call and the empty key.
	for i := range 60_000 {
		keys.Add(bytes.Repeat(fmt.Append(nil, i*i%20_011), i%4))
		if i%1000 != 999 {
			continue
		}
		for k, got := range many.FindAll(nil, &keys) {
			if want := one.Find(keys.At(k)); got != want {
				t.Fatalf("%q is found at %d, want %d", keys.At(k), got, want)
			}
		}
		for k, got := range many.AddAll(nil, &keys) {
			if want, _ := one.Add(keys.At(k)); got != want {
				t.Fatalf("%q is at %d, want %d", keys.At(k), got, want)
			}
		}
		keys.Truncate(0)
	}
}
