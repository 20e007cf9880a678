// Command extended is a user's program with one extension of each kind.
package main

import (
	"encoding/json"
	"iter"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/riffle/riffle"
)

func main() {
	riffle.Main(
		riffle.Function("network", network),
		riffle.Map("pages", pages),
		riffle.Aggregate("commonest", func() *tally { return &tally{} }),
		riffle.Reducer("above_average", aboveAverage),
	)
}

func network(ip netip.Addr) (netip.Prefix, error) { return ip.Prefix(24) }

type visit struct {
	IP    string `json:"ip"`
	Trail string `json:"trail"`
}

type view struct {
	IP   string `json:"ip"`
	Page string `json:"page"`
}

// pages panics on a trail that has an empty step.
func pages(v visit, emit func(view)) error {
	for step := range strings.SplitSeq(v.Trail, ">") {
		emit(view{v.IP, step[1:]})
	}
	return nil
}

type tally struct{ counts map[string]int }

func (t *tally) Add(value string) error {
	t.Merge(&tally{map[string]int{value: 1}})
	return nil
}

func (t *tally) Merge(other *tally) {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	for value, n := range other.counts {
		t.counts[value] += n
	}
}

func (t *tally) Result() (string, error) {
	return slices.MaxFunc(slices.Sorted(maps.Keys(t.counts)), func(a, b string) int { return t.counts[a] - t.counts[b] }), nil
}

func (t *tally) MarshalBinary() ([]byte, error)       { return json.Marshal(t.counts) }
func (t *tally) UnmarshalBinary(encoded []byte) error { return json.Unmarshal(encoded, &t.counts) }

type visitor struct {
	IP       string `json:"ip"`
	Views    int    `json:"views"`
	Favorite string `json:"favorite"`
}

func aboveAverage(visitors iter.Seq[visitor], emit func(visitor)) error {
	var count, views int
	for v := range visitors {
		count, views = count+1, views+v.Views
	}
	for v := range visitors {
		if v.Views*count > views {
			emit(v)
		}
	}
	return nil
}
