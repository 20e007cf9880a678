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
	rows   int64
	within record.Instant
	calls  []shortCall
	// readsNumbers is by argument. Where it is false, only a null counts.
	readsNumbers           []bool
	timeBytes, recordBytes int
	buffer                 []byte
}

type shortCall struct {
	agg.Tallier
	// argument is -1 if it has none.
	argument int
}

const (
	shortNumberBytes = 4
	shortNull        = math.MinInt32
	mostShortPlaces  = 9
)

// newShortFrames returns nil unless all of a step's aggregates suit them.
func newShortFrames(step *Running, accumulators []agg.Accumulator) *shortFrames {
	f := &shortFrames{rows: step.Rows, within: step.Within, buffer: state.Scratch()}
	for i, accumulator := range accumulators {
		tallier, ok := accumulator.(agg.Tallier)
		// A quantile keeps a count beside its series, and is no Tallier for that.
		if !ok || step.Aggregate.Calls[i].Series != NoSeries {
			return nil
		}
		tallies, readsNumbers := tallier.Tallies()
		if !tallies {
			return nil
		}
		call := shortCall{tallier, -1}
		if len(step.Aggregate.Calls[i].Args) > 0 {
			call.argument, f.readsNumbers = len(f.readsNumbers), append(f.readsNumbers, readsNumbers)
		}
		f.calls = append(f.calls, call)
	}
	if step.Within != Forever {
		f.timeBytes = record.InstantBytes
	}
	f.recordBytes = f.timeBytes + shortNumberBytes*len(f.readsNumbers)
	if f.recordBytes == 0 {
		return nil
	}
	return f
}

func shortNumber(src []byte) int64 { return int64(int32(binary.LittleEndian.Uint32(src))) }

// firstNumber returns where a frame has an argument of its first record.
func (f *shortFrames) firstNumber(argument int) int {
	return len(f.readsNumbers) + f.timeBytes + shortNumberBytes*argument
}

// add returns a frame with its key's next record, and without those that then no longer count. That is
// valid until the next call, or nil if it would not be short. A key with no record yet has an empty frame.
func (f *shortFrames) add(frame []byte, t record.Instant, arguments []record.Value) []byte {
	head := len(f.readsNumbers)
	kept := frame[min(head, len(frame)):]
	if f.rows > 0 && int64(len(kept)) == f.rows*int64(f.recordBytes) {
		kept = kept[f.recordBytes:]
	}
	for f.timeBytes > 0 && len(kept) > 0 && t >= Shifted(record.ReadInstant(kept), f.within) {
		kept = kept[f.recordBytes:]
	}
	if len(kept) >= framePageBytes {
		return nil
	}
	next := f.buffer[:0]
	for i := range head {
		next = append(next, 0)
		if len(kept) > 0 {
			next[i] = frame[i]
		}
	}
	next = append(next, kept...)
	if f.timeBytes > 0 {
		next = record.AppendInstant(next, t)
	}
	for i, readsNumbers := range f.readsNumbers {
		n, fits := int64(0), true
		if arguments[i].IsNull() {
			n = shortNull
		} else if readsNumbers {
			n, fits = f.fit(next[:head+len(kept)], i, &arguments[i])
		}
		if !fits {
			return nil
		}
		next = binary.LittleEndian.AppendUint32(next, uint32(n))
	}
	f.buffer = next
	return next
}

// fit returns a value as a frame is to have it. If it has more decimal places than the argument's others, it gives them as many.
func (f *shortFrames) fit(frame []byte, argument int, v *record.Value) (n int64, fits bool) {
	n, exp, fits := v.Short()
	had, places := int(frame[argument]), -int(exp)
	switch {
	case !fits || places > mostShortPlaces:
		return 0, false
	case places < had:
		n, fits = v.Scaled(had)
	case places > had:
		frame[argument] = byte(places)
		for at := f.firstNumber(argument); at < len(frame) && fits; at += f.recordBytes {
			if other := shortNumber(frame[at:]); other != shortNull {
				other, _ = record.Int(other).Scaled(places - had) // 64 bits hold it
				binary.LittleEndian.PutUint32(frame[at:], uint32(other))
				fits = isShortNumber(other)
			}
		}
	}
	return n, fits && isShortNumber(n)
}

func isShortNumber(n int64) bool { return shortNull < n && n <= math.MaxInt32 }

// result returns that of one of the step's calls.
func (f *shortFrames) result(frame []byte, call int) (record.Value, error) {
	argument := f.calls[call].argument
	if argument < 0 {
		return f.calls[call].ResultOf(agg.Tally{Count: int64((len(frame) - len(f.readsNumbers)) / f.recordBytes)})
	}
	var count, sum, least, greatest int64 = 0, 0, math.MaxInt32, shortNull
	for at, step := f.firstNumber(argument), f.recordBytes; at < len(frame); at += step {
		if n := shortNumber(frame[at : at+shortNumberBytes]); n != shortNull {
			count, sum, least, greatest = count+1, sum+n, min(least, n), max(greatest, n)
		}
	}
	return f.calls[call].ResultOf(agg.Tally{Count: count, Sum: sum, Least: least, Greatest: greatest, Exp: -int(frame[argument])})
}

// records ranges over the times and the arguments in a frame.
func (f *shortFrames) records(frame []byte) iter.Seq2[record.Instant, []record.Value] {
	return func(yield func(record.Instant, []record.Value) bool) {
		arguments := make([]record.Value, len(f.readsNumbers))
		for at := len(arguments); at < len(frame); at += f.recordBytes {
			var t record.Instant
			if f.timeBytes > 0 {
				t = record.ReadInstant(frame[at:])
			}
			for i := range arguments {
				arguments[i] = record.NullValue()
				if n := shortNumber(frame[at+f.timeBytes+shortNumberBytes*i:]); n != shortNull {
					arguments[i] = record.Decimal(n, -int(frame[i]))
				}
			}
			if !yield(t, arguments) {
				return
			}
		}
	}
}
