package ops_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
)

// event is a record of the property tests: a time, a key, a number or null, and any value.
type event struct {
	input int
	// place is the event's position among all.
	place   int
	second  int64
	output  string
	k, v, x record.Value
}

// number returns one as JSON has it.
func number(spelling string) record.Value {
	v, _ := record.ParseNumber(spelling, '.')
	return v.Typed()
}

func drawEvents(t *rapid.T, inputs int) []event {
	null, text := record.NullValue(), record.TextOf
	keys := []record.Value{text("a"), text("ab"), text(""), text("a\x00"), null, number("7"), number("7.0"), text("7"), text("7.0")}
	numbers := []record.Value{number("1"), number("2"), null, number("0"), number("-3"), number("0.1"), number("0.20"), number("2.0"), number("1000.5")}
	mixed := slices.Concat(keys, []record.Value{record.BoolOf(true), number("-1"), list(numbers[:2]), text(strings.Repeat("long", 80)),
		text("10"), text("$7"), text("n/a")})
	span := rapid.SampledFrom([]int64{40, 400}).Draw(t, "span")
	count := rapid.SampledFrom([]int{0, 1, 4, 20, 100}).Draw(t, "count")
	events := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) event {
		return event{
			input:  rapid.IntRange(0, inputs-1).Draw(t, "input"),
			second: rapid.Int64Range(-span/2, span/2).Draw(t, "second"),
			output: rapid.SampledFrom([]string{"p", "pq"}).Draw(t, "output"),
			k:      rapid.SampledFrom(keys).Draw(t, "k"),
			v:      rapid.SampledFrom(numbers).Draw(t, "v"),
			x:      rapid.SampledFrom(mixed).Draw(t, "x"),
		}
	}), count, count+10*min(count, 1)).Draw(t, "events")
	for i := range events {
		events[i].place = i
	}
	return events
}

func list(values []record.Value) record.Value {
	var encoded []byte
	for _, v := range values {
		encoded = record.Append(encoded, v)
	}
	return record.ListOf(string(encoded))
}

func stamp(second int64) string { return time.Unix(second, 0).UTC().Format(time.RFC3339) }

// fields returns the inside of the event's JSON object.
func (e event) fields() string {
	return fmt.Sprintf(`"k":%s,"v":%s,"x":%s,"o":%q,"t":%q`, e.k, e.v, e.x, e.output, stamp(e.second))
}

func (e event) GoString() string { return fmt.Sprintf("%d{%s}", e.input, e.fields()) }

// compareEvents orders records field by field, with spellings where they stand.
func compareEvents(a, b event) int {
	return cmp.Or(record.Compare(a.k, b.k), record.Compare(a.v, b.v), record.Compare(a.x, b.x),
		cmp.Compare(a.output, b.output), cmp.Compare(a.second, b.second))
}

// byValue returns the event with its numbers in their shortest spellings.
func (e event) byValue() event {
	e.k, e.v, e.x = e.k.Shortest(), e.v.Shortest(), e.x.Shortest()
	return e
}

// breakTie goes by spellings only where all else is equal.
func breakTie(a, b event) int {
	return cmp.Or(compareEvents(a.byValue(), b.byValue()), compareEvents(a, b))
}

// play sends the events in an order of the setup's choosing. If it releases windows on the way,
// that is roughly the order of time, and the watermark is as far on as it may be, or a little less.
func (c *cluster) play(events []event) []string {
	events = slices.Clone(events)
	c.random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	if c.releases > 0 {
		slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.second/8, b.second/8) })
	}
	for i, e := range events {
		if c.oneIn(c.releases) {
			earliest := slices.MinFunc(events[i:], func(a, b event) int { return cmp.Compare(a.second, b.second) })
			c.release(max(c.watermark, record.Instant(earliest.second*1e9-c.random.Int64N(2))))
		}
		c.place = uint32(e.place)
		c.add(e.input, "{"+e.fields()+"}")
	}
	return c.finish()
}
