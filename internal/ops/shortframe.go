package ops

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// shortFrames reads and writes frames that slide, while they have a few records of small numbers. Such a frame has no
// partials, since to add up its numbers again costs less than to decode and encode those.
//
// It has a byte for each argument's decimal places, and then its records, the oldest first: any time, and 32 bits for each argument.
type shortFrames struct {
	within record.Instant
	calls  []shortCall
	// arguments has one for each call that takes any.
	arguments              []shortArgument
	timeBytes, recordBytes int
	// fullBytes is the size of the records of a frame that has all its rows, or 0 if there is no such limit.
	fullBytes int64
	buffer    []byte
}

type shortCall struct {
	agg.Tallier
	reads agg.TallyPart
	// argument is -1 if it has none.
	argument int
}

type shortArgument struct {
	// Unless readsNumbers is set, only a null counts.
	readsNumbers bool
	// number and places are what the record at hand gives the frame.
	number int32
	places byte
}

const (
	shortNumberBytes = 4
	shortNull        = math.MinInt32
	mostShortPlaces  = 9
	mostShortRecords = 64
)

// newShortFrames returns nil unless all of a step's aggregates suit them.
func newShortFrames(step *Running, accumulators []agg.Accumulator) *shortFrames {
	f := &shortFrames{within: step.Within, buffer: state.Scratch()}
	for i, accumulator := range accumulators {
		tallier, ok := accumulator.(agg.Tallier)
		if !ok || step.Aggregate.Calls[i].Series != NoSeries || tallier.Tallies() == agg.TallyNothing {
			return nil
		}
		call := shortCall{tallier, tallier.Tallies(), -1}
		if len(step.Aggregate.Calls[i].Args) > 0 {
			call.argument = len(f.arguments)
			f.arguments = append(state.Reserve(f.arguments, 1), shortArgument{readsNumbers: call.reads != agg.TallyCount})
		}
		f.calls = append(f.calls, call)
	}
	if step.Within != Forever {
		f.timeBytes = record.InstantBytes
	}
	f.recordBytes = f.timeBytes + shortNumberBytes*len(f.arguments)
	f.fullBytes = step.Rows * int64(f.recordBytes)
	if f.recordBytes == 0 {
		return nil
	}
	return f
}

func shortNumber(src []byte) int64 { return int64(int32(binary.LittleEndian.Uint32(src))) }

// numberAt returns where a record has an argument.
func (f *shortFrames) numberAt(argument int) int { return f.timeBytes + shortNumberBytes*argument }

// add drops from a frame the records that do not count for its key's next, and appends that. So a frame moves only if it grows past its room.
// If it would not be short, add returns nil and leaves it as it was. A key with no record yet has an empty frame, and is given
// one that is valid until the next such call.
func (f *shortFrames) add(frame []byte, t record.Instant, arguments []record.Value) []byte {
	head := len(f.arguments)
	if len(frame) == 0 {
		f.buffer = state.Reserve(f.buffer, head+f.recordBytes)
		frame = f.buffer[:head]
	}
	kept := frame[head:]
	if len(kept) > 0 && int64(len(kept)) == f.fullBytes {
		kept = kept[f.recordBytes:]
	}
	for f.timeBytes > 0 && len(kept) > 0 && t >= Shifted(record.ReadInstant(kept), f.within) {
		kept = kept[f.recordBytes:]
	}
	if len(kept) >= mostShortRecords*f.recordBytes {
		return nil
	}
	for i := range f.arguments {
		if !f.fit(i, &arguments[i], frame[i], kept) {
			return nil
		}
	}
	frame = append(frame[:head], kept...)
	if f.timeBytes > 0 {
		frame = record.AppendInstant(frame, t)
	}
	for i := range f.arguments {
		a := &f.arguments[i]
		if a.places != frame[i] {
			f.scaleUp(frame[head:head+len(kept)], i, int(a.places)-int(frame[i]))
			frame[i] = a.places
		}
		frame = binary.LittleEndian.AppendUint32(frame, uint32(a.number))
	}
	return frame
}

// fit sets an argument's number and places, and reports whether those suit a value and some records, which have had so many places.
func (f *shortFrames) fit(argument int, v *record.Value, had byte, records []byte) bool {
	a := &f.arguments[argument]
	a.number, a.places = 0, had
	if len(records) == 0 {
		a.places = 0
	}
	if v.IsNull() {
		a.number = shortNull
		return true
	}
	if !a.readsNumbers {
		return true
	}
	n, exp, fits := v.Short()
	switch places := -int(exp); {
	case !fits || places > mostShortPlaces:
		return false
	case places < int(a.places):
		n, fits = v.Scaled(int(a.places))
	case places > int(a.places):
		least, greatest := f.extremes(records, argument)
		fits = least > greatest || isShortNumber(scaled(least, places-int(a.places))) && isShortNumber(scaled(greatest, places-int(a.places)))
		a.places = byte(places)
	}
	a.number = int32(n)
	return fits && isShortNumber(n)
}

// scaled gives a short number up to mostShortPlaces more, which 64 bits hold.
func scaled(n int64, places int) int64 {
	n, _ = record.Int(n).Scaled(places)
	return n
}

func (f *shortFrames) scaleUp(records []byte, argument, places int) {
	for at := f.numberAt(argument); at < len(records); at += f.recordBytes {
		if n := shortNumber(records[at:]); n != shortNull {
			binary.LittleEndian.PutUint32(records[at:], uint32(scaled(n, places)))
		}
	}
}

func isShortNumber(n int64) bool { return shortNull < n && n <= math.MaxInt32 }

// sum returns how many of some records have a value for an argument, and the sum of those.
func (f *shortFrames) sum(records []byte, argument int) (count, sum int64) {
	for at, step := uint(f.numberAt(argument)), uint(f.recordBytes); at+shortNumberBytes <= uint(len(records)); at += step {
		if n := shortNumber(records[at : at+shortNumberBytes : at+shortNumberBytes]); n != shortNull {
			count, sum = count+1, sum+n
		}
	}
	return count, sum
}

// extremes returns a least that is above the greatest if the records have no value for an argument.
func (f *shortFrames) extremes(records []byte, argument int) (least, greatest int64) {
	least, greatest = math.MaxInt32, shortNull
	for at, step := uint(f.numberAt(argument)), uint(f.recordBytes); at+shortNumberBytes <= uint(len(records)); at += step {
		if n := shortNumber(records[at : at+shortNumberBytes : at+shortNumberBytes]); n != shortNull {
			least, greatest = min(least, n), max(greatest, n)
		}
	}
	return least, greatest
}

// result returns that of one of the step's calls.
func (f *shortFrames) result(frame []byte, call int) (record.Value, error) {
	c, records := &f.calls[call], frame[len(f.arguments):]
	if c.argument < 0 {
		return c.ResultOf(agg.Tally{Count: int64(len(records) / f.recordBytes)})
	}
	tally := agg.Tally{Exp: -int(frame[c.argument])}
	if c.reads == agg.TallyExtremes {
		tally.Least, tally.Greatest = f.extremes(records, c.argument)
	} else {
		tally.Count, tally.Sum = f.sum(records, c.argument)
	}
	return c.ResultOf(tally)
}

// records ranges over the times and the arguments in a frame.
func (f *shortFrames) records(frame []byte) iter.Seq2[record.Instant, []record.Value] {
	return func(yield func(record.Instant, []record.Value) bool) {
		arguments := make([]record.Value, len(f.arguments))
		for at := len(arguments); at < len(frame); at += f.recordBytes {
			var t record.Instant
			if f.timeBytes > 0 {
				t = record.ReadInstant(frame[at:])
			}
			for i := range arguments {
				arguments[i] = record.NullValue()
				if n := shortNumber(frame[at+f.numberAt(i):]); n != shortNull {
					arguments[i] = record.Decimal(n, -int(frame[i]))
				}
			}
			if !yield(t, arguments) {
				return
			}
		}
	}
}
