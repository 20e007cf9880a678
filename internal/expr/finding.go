package expr

import "bytes"

// Finding is what one place in a job has met, for the warnings of a summary. Findings merge in any order.
type Finding struct {
	Seen Seen
	// Samples are the smallest encoded keys that found no match, for each side.
	Samples [2][]byte
}

// Seen is a set of things that a place has met. Its values are stored.
type Seen uint8

// The members of Seen.
const (
	// SawNumber, SawSpelled and SawText are a number, text that spells a number or a time, and other text that is no mark for a missing number.
	SawNumber Seen = 1 << iota
	SawSpelled
	SawText
	// SawTextWithDigits is other text that starts with a digit.
	SawTextWithDigits
	// SawTwoSpellings is one number that has made two keys.
	SawTwoSpellings
	SawMatch
)

// Empty reports whether nothing was met.
func (f *Finding) Empty() bool { return f.Seen == 0 && f.Samples[0] == nil && f.Samples[1] == nil }

// Matched notes a match, after which no sample is of use.
func (f *Finding) Matched() { f.Seen, f.Samples = f.Seen|SawMatch, [2][]byte{} }

// Missed notes the encoded key of a record of one side that has found no match.
func (f *Finding) Missed(side int, key []byte) {
	const maxSampleBytes = 256
	key = key[:min(len(key), maxSampleBytes)]
	if sample := &f.Samples[side]; f.Seen&SawMatch == 0 && len(key) > 0 && (*sample == nil || bytes.Compare(key, *sample) < 0) {
		*sample = append((*sample)[:0], key...)
	}
}

// Merge adds what another has met.
func (f *Finding) Merge(other Finding) {
	f.Seen |= other.Seen
	if f.Seen&SawMatch != 0 {
		f.Matched()
	}
	for side, key := range other.Samples {
		f.Missed(side, key)
	}
}

// CopyFindings makes dst a copy of src that shares no memory with it.
func CopyFindings(dst, src []Finding) []Finding {
	dst = append(dst[:0], src...)
	for i := range dst {
		dst[i].Samples = [2][]byte{bytes.Clone(src[i].Samples[0]), bytes.Clone(src[i].Samples[1])}
	}
	return dst
}
