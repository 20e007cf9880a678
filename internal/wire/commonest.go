package wire

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Bounds on a Commonest, which rides in each commit.
const (
	MaxCommonest    = 8
	maxCountedBytes = 160
)

// Commonest counts the few commonest of any number of things, by the Space-Saving algorithm.
// Whatever makes up more than one in MaxCommonest is among them.
type Commonest []Counted

// Counted is one of those things.
type Counted struct {
	// Key tells it from others, and Text is the first example.
	Key  uint64 `msgpack:"k"`
	Text string `msgpack:"t"`
	// Count is how often it has come since it was listed, and Before the most often that it may have come until then.
	Count  int64 `msgpack:"n"`
	Before int64 `msgpack:"b"`
	// Delay is the longest that any of those needed, where they are late records.
	Delay time.Duration `msgpack:"d"`
}

// Add counts one. If it is new and there is no room, it takes the place of the rarest.
func (c *Commonest) Add(one Counted) {
	rarest := 0
	for i := range *c {
		known := &(*c)[i]
		if known.Key == one.Key {
			known.Count, known.Before, known.Delay = known.Count+one.Count, known.Before+one.Before, max(known.Delay, one.Delay)
			return
		}
		if known.most() < (*c)[rarest].most() {
			rarest = i
		}
	}
	if len(one.Text) > maxCountedBytes {
		one.Text = strings.ToValidUTF8(one.Text[:maxCountedBytes-len("…")], "") + "…"
	}
	// The text may be borrowed from a message.
	one.Text = strings.Clone(one.Text)
	if len(*c) < MaxCommonest {
		*c = append(*c, one)
		return
	}
	one.Before += (*c)[rarest].most()
	(*c)[rarest] = one
}

func (c *Counted) most() int64 { return c.Count + c.Before }

// Merge counts other's too.
func (c *Commonest) Merge(other Commonest) {
	for _, one := range slices.Backward(other.Sorted()) {
		c.Add(one)
	}
}

// Sorted returns a copy with the commonest first.
func (c *Commonest) Sorted() Commonest {
	return slices.SortedFunc(slices.Values(*c), func(a, b Counted) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Text, b.Text)) })
}
