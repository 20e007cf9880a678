package digits

import "bytes"

const (
	// A prefix is judged by so many bytes at each end of a text.
	sampleBytes = 1 << 10
	// A prefix with fewer digits saves less than the risk of a false match costs.
	leastPrefixDigits = 6
	// mostTries is how many long numbers are looked at.
	mostTries   = 6
	anchorBytes = 4
	// mostPrefixBytes lets a prefix reach no further than the next vector.
	mostPrefixBytes = 32
)

// prefix is how the numbers of a field start throughout a text, as times do with their date. It
// costs nothing in the template, so it stays there. A wrong guess makes the block larger, and no more.
type prefix struct {
	// anchor is its first bytes, by which alone it is known.
	anchor [anchorBytes]byte
	// length is 0 if there is no prefix.
	length int
}

// commonPrefix returns the prefix with the most digits that follows its anchor wherever both ends of text have that.
func commonPrefix(text []byte) (best prefix) {
	if len(text) < 2*(sampleBytes+mostPrefixBytes) {
		return best
	}
	head, tail := text[:sampleBytes+mostPrefixBytes], text[len(text)-sampleBytes-mostPrefixBytes:]
	most := leastPrefixDigits - 1
	for i, run, tries := 0, 0, 0; i < sampleBytes/2 && tries < mostTries; i++ {
		if !inNumber(head, i) {
			run = 0
			continue
		}
		run++
		if run != leastPrefixDigits {
			continue
		}
		tries++
		start := head[i+1-run:][:mostPrefixBytes]
		if [anchorBytes]byte(start) == best.anchor {
			continue
		}
		shared := sharedIn(head, sharedIn(tail, start))
		if digits := countDigits(shared); digits > most {
			best, most = prefix{[anchorBytes]byte(shared), len(shared)}, digits
		}
	}
	return best
}

// sharedIn returns as much of start as sample has at each of its anchors, or nil if it has none.
func sharedIn(sample, start []byte) (shared []byte) {
	for from := 0; start != nil; {
		at := bytes.Index(sample[from:sampleBytes], start[:anchorBytes])
		if at < 0 {
			break
		}
		n := anchorBytes
		for n < len(start) && start[n] == sample[from+at+n] {
			n++
		}
		start, shared, from = start[:n], start[:n], from+at+anchorBytes
	}
	return shared
}

func countDigits(text []byte) (n int) {
	for _, c := range text {
		if isDigit(c) {
			n++
		}
	}
	return n
}
