package ops

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// MaxCounterValues is how many values a counter keeps apart.
const MaxCounterValues = 1000

// maxRecordCounts bounds what the rows of one record may count.
const maxRecordCounts = 4_000_000

// countedBytes is about what a value that is held back takes, with what it keeps alive.
const countedBytes = 128

var errTooManyCounts = errors.New("the rows that this record makes have more values to count than the limit of 4 million")

type pendingCount struct {
	counter int
	value   record.Value
}

// Count holds a value back for the counter with the given index, and passes the row on.
func Count(counter int, value expr.Eval) Step {
	return func(next Run) Run {
		return func(e *Env) {
			if v := value(&e.Env); !v.IsNull() {
				e.counts++
				switch {
				case e.counts > maxRecordCounts:
					e.Fail(errTooManyCounts)
					return
				case e.Counters != nil:
					e.count(&e.Counters[counter], v)
				case e.counts*countedBytes > e.Rows.MostBytes && e.Rows.MostBytes > 0:
					e.Fail(expr.ErrCannotHold)
					return
				default:
					e.counted = append(e.counted, pendingCount{counter, v})
				}
			}
			next(e)
		}
	}
}

func (e *Env) count(c *Counter, v record.Value) {
	e.scratch = record.AppendKey(e.scratch[:0], v)
	c.add(e.scratch, 1)
}

// ApplyCounts adds what the record has held back to counters.
func (e *Env) ApplyCounts(counters []Counter) {
	for _, c := range e.counted {
		e.count(&counters[c.counter], c.value)
	}
}

// Counter counts by value. It keeps the smallest values and lumps the rest together: a value
// that is among the smallest of all is so in every part, so parts merge exactly, in any order.
type Counter struct {
	counts map[string]*int64
	other  int64
	// ceiling, if set, is a value above which none can be among the smallest.
	ceiling string
}

func (c *Counter) add(value []byte, n int64) {
	if count := c.counts[string(value)]; count != nil {
		*count += n
		return
	}
	if c.ceiling != "" && string(value) > c.ceiling {
		c.other += n
		return
	}
	if c.counts == nil {
		c.counts = map[string]*int64{}
	}
	c.counts[string(value)] = new(n)
	if len(c.counts) >= 2*MaxCounterValues {
		c.prune()
	}
}

// prune drops all but the smallest values, and returns those in order.
func (c *Counter) prune() []string {
	values := slices.Sorted(maps.Keys(c.counts))
	if len(values) <= MaxCounterValues {
		return values
	}
	for _, value := range values[MaxCounterValues:] {
		c.other += *c.counts[value]
		delete(c.counts, value)
	}
	c.ceiling = values[MaxCounterValues-1]
	return values[:MaxCounterValues]
}

// Counts returns what c has counted.
func (c *Counter) Counts() wire.CounterValues {
	var out wire.CounterValues
	for _, value := range c.prune() {
		out.Values, out.Counts = append(out.Values, []byte(value)), append(out.Counts, *c.counts[value])
	}
	out.Other = c.other
	return out
}

// Merge adds another counter's counts.
func (c *Counter) Merge(other wire.CounterValues) {
	for i := range min(len(other.Values), len(other.Counts)) {
		c.add(other.Values[i], other.Counts[i])
	}
	c.other += other.Other
}

// AppendJSON writes the number of trues if c counted only bools, and otherwise a count for each value.
func (c *Counter) AppendJSON(dst []byte) []byte {
	var names []string
	totals := map[string]int64{}
	count := func(name string, n int64) {
		if _, seen := totals[name]; !seen {
			names = append(names, name)
		}
		totals[name] += n
	}
	onlyBools := true
	for _, encoded := range c.prune() {
		if *c.counts[encoded] == 0 {
			continue
		}
		v, _ := record.Decode(encoded)
		onlyBools = onlyBools && v.Kind() == record.Bool
		count(string(record.AppendText(nil, v)), *c.counts[encoded])
	}
	if onlyBools {
		return strconv.AppendInt(dst, totals["true"], 10)
	}
	if c.other > 0 {
		count("(other)", c.other)
	}
	separator := byte('{')
	for _, name := range names {
		dst = strconv.AppendInt(append(record.AppendJSONString(append(dst, separator), name), ':'), totals[name], 10)
		separator = ','
	}
	return append(dst, '}')
}
