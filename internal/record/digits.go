package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"

	"github.com/riffle/riffle/internal/simd"
)

// Every key and result with a number passes through here, so these work on eight digits at once, with no branch on their count.

const eightDigits = 1e8

// countDigits takes a number from 1 to 10^18.
func countDigits(n uint64) int {
	// 1233/4096 is just above the logarithm of 2.
	count := bits.Len64(n) * 1233 >> 12
	return count + int((uint64(powersOfTen[count])-1-n)>>63)
}

// pairLanes returns the four pairs of digits of a number below 10^8, in 16 bits each, the first lowest.
func pairLanes(n uint64) uint64 {
	high := n / 10_000
	halves := high | (n-high*10_000)<<32
	hundreds := halves * 5243 >> 19 & 0x0000007F_0000007F
	return hundreds | (halves-hundreds*100)<<16
}

// pairBytes is pairLanes with a byte for each pair.
func pairBytes(n uint64) uint64 {
	w := pairLanes(n)
	w = (w | w>>8) & 0x0000FFFF_0000FFFF
	return (w | w>>16) & 0xFFFFFFFF
}

// digitBytes turns what pairLanes gives into a byte for each digit.
func digitBytes(pairs uint64) uint64 {
	tens := pairs * 103 >> 10 & 0x000F_000F_000F_000F
	return tens | (pairs-tens*10)<<8
}

// appendUint is strconv.AppendUint in base 10.
func appendUint(dst []byte, n uint64) []byte {
	if n-1 >= eightDigits-1 {
		return strconv.AppendUint(dst, n, 10)
	}
	digits := digitBytes(pairLanes(n))
	zeros := bits.TrailingZeros64(digits) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|lowBits*'0')>>(8*zeros&63))
	return dst[:len(dst)-zeros]
}

// appendShortFraction is appendShortest for a number with up to six places, which never takes an exponent.
func appendShortFraction(dst []byte, v Value) (_ []byte, ok bool) {
	const mostPlaces = 6
	if v.flags&long != 0 || v.exp > 0 || v.exp < -mostPlaces {
		return dst, false
	}
	if v.num < 0 {
		dst = append(dst, '-')
	}
	n, unit := magnitude(v.num), uint64(powersOfTen[-v.exp])
	dst = appendUint(dst, n/unit)
	if n%unit == 0 {
		return dst, true
	}
	// The first of the eight digits makes way for the point.
	digits := digitBytes(pairLanes(n % unit * uint64(powersOfTen[7+v.exp])))
	dst = binary.LittleEndian.AppendUint64(dst, (digits|lowBits*'0')-('0'-'.'))
	return dst[:len(dst)-bits.LeadingZeros64(digits)/8], true
}

// appendShortMagnitude writes the tag, the place and the pairs of a number with up to 16 digits, unless its place needs a marker.
func appendShortMagnitude(dst []byte, coefficient int64, exp int) (_ []byte, ok bool) {
	n := magnitude(coefficient)
	if n >= eightDigits*eightDigits {
		return dst, false
	}
	count := countDigits(n)
	place := count + exp + placeBias
	if place <= placeLow || place >= placeHigh {
		return dst, false
	}
	var pairs uint64
	if count <= 8 {
		pairs = pairBytes(n * uint64(powersOfTen[8-count]))
	} else {
		n *= uint64(powersOfTen[16-count])
		pairs = pairBytes(n/eightDigits) | pairBytes(n%eightDigits)<<32
	}
	last := (bits.Len64(pairs) - 1) / 8
	flip := uint64(coefficient >> 63)
	start := len(dst)
	dst = slices.Grow(dst, 2+8)[:start+2+8]
	dst[start], dst[start+1] = tagPositive-byte(flip)&(tagPositive-tagNegative), byte(place)^byte(flip)
	binary.LittleEndian.PutUint64(dst[start+2:], (pairs<<1|lowBits&(1<<(8*last&63)-1))^flip)
	return dst[:start+2+last+1], true
}

// fewPairs reads the pairs that a word starts with, as pairLanes has them. Their count is 0 unless there
// are at most four, and the shortest spelling follows.
func fewPairs(w uint64, flip byte) (pairs uint64, count int) {
	pairs = w ^ lowBits*uint64(flip)
	count = bits.TrailingZeros64(^pairs&lowBits)/8 + 1
	if count > 4 || byte(w>>(8*count&63)) != spelledShortest || byte(pairs) < 2*10 {
		return 0, 0
	}
	pairs = pairs >> 1 & (0x7F7F7F7F >> ((32 - 8*count) & 63))
	pairs = (pairs | pairs<<16) & 0x0000FFFF_0000FFFF
	return (pairs | pairs<<8) & 0x00FF_00FF_00FF_00FF, count
}

// decodeShort is decodeNumber for one with up to eight digits, in its shortest spelling.
func decodeShort(tag byte, s string) (v Value, rest string, ok bool) {
	if tag == tagZero || len(s) < 3 || s[0] == placeLow || s[0] == placeHigh {
		return v, "", false
	}
	flip := flipOf(tag)
	pairs, count := fewPairs(firstWord(s[1:]), flip)
	if count == 0 {
		return v, "", false
	}
	// The digits move to the end of the word, past the zeros that follow them.
	digits := digitBytes(pairs)
	zeros := bits.LeadingZeros64(digits) / 8
	n := simd.FoldDigits(digits << (8 * zeros & 63))
	if tag == tagNegative {
		n = -n
	}
	return Decimal(n, int(s[0]^flip)-placeBias-(8-zeros)), s[1+count+1:], true
}
