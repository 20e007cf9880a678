package record

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// The compact encoding of a list of values is shorter than Append's, and quicker both ways, but does not sort.
// Two values have the same bytes in it just if they do in Append's. It is part of the stored format.
//
// Each value starts with a tag, and that of the last has lastTag added.
const (
	compactMissing = 0
	// compactOther is followed by what Append writes.
	compactOther = 1
	// compactObject is followed by the length of its fields as a varint, and those.
	compactObject = 2
	// These have added to them how many bytes the coefficient takes, with its sign in the lowest
	// bit. Those follow, lowest first. A decimal has its power of ten before them.
	compactInteger, compactDecimal = 16, 32
	// compactText has its length added to it.
	compactText = 64
	lastTag     = 128

	maxCompactText = lastTag - compactText - 1
)

// NoValues is the compact encoding of an empty list.
const NoValues = "\x80"

// AppendCompact writes a list of values. Missing ones at its end are left off.
func AppendCompact(dst []byte, values []Value) []byte {
	for len(values) > 0 && values[len(values)-1].Missing() {
		values = values[:len(values)-1]
	}
	if len(values) == 0 {
		return append(dst, NoValues...)
	}
	var tagAt int
	for i := range values {
		tagAt = len(dst)
		switch v := &values[i]; {
		case v.kind == Text && len(v.str) <= maxCompactText:
			dst = append(append(dst, compactText+byte(len(v.str))), v.str...)
		case v.header == header{kind: Number}:
			dst = appendCoefficient(append(dst, compactInteger), tagAt, v.num)
		case v.kind == Object:
			dst = append(binary.AppendUvarint(append(dst, compactObject), uint64(len(v.str))), v.str...)
		case v.Missing():
			dst = append(dst, compactMissing)
		default:
			dst = appendCompactOther(dst, *v)
		}
	}
	dst[tagAt] += lastTag
	return dst
}

func appendCoefficient(dst []byte, tagAt int, n int64) []byte {
	zigzag := uint64(n<<1 ^ n>>63)
	size := (bits.Len64(zigzag) + 7) / 8
	dst[tagAt] += byte(size)
	return binary.LittleEndian.AppendUint64(dst, zigzag)[:len(dst)+size]
}

// hasCompactForm reports whether v is a number that a coefficient and a byte for its power of ten say all about.
func (v *Value) hasCompactForm() bool {
	return v.kind == Number && v.flags&(long|respelled) == 0 && math.MinInt8 <= v.exp && v.exp <= 0
}

func appendCompactOther(dst []byte, v Value) []byte {
	tagAt := len(dst)
	if !v.hasCompactForm() {
		dst = Append(append(dst, compactOther), v)
		if v.kind != Number || !AllShortest(Borrow(dst)) {
			return dst
		}
		// A number may be held in several ways, and decodes in one.
		if v, _ = Decode(Borrow(dst[tagAt+1:])); !v.hasCompactForm() {
			return dst
		}
		dst = dst[:tagAt]
	}
	for v.exp < 0 && v.num%10 == 0 {
		v.num, v.exp = v.num/10, v.exp+1
	}
	if v.exp == 0 {
		return appendCoefficient(append(dst, compactInteger), tagAt, v.num)
	}
	return appendCoefficient(append(dst, compactDecimal, byte(v.exp)), tagAt, v.num)
}

// compactSizes has for each tag how many bytes its value takes, the tag included, or 0 if it does not say.
var compactSizes = func() (sizes [lastTag]uint8) {
	for tag := range sizes {
		switch {
		case tag >= compactText:
			sizes[tag] = uint8(1 + tag - compactText)
		case tag >= compactDecimal:
			sizes[tag] = uint8(2 + min(tag-compactDecimal, 8))
		case tag >= compactInteger:
			sizes[tag] = uint8(1 + min(tag-compactInteger, 8))
		case tag != compactOther && tag != compactObject:
			sizes[tag] = 1
		}
	}
	return sizes
}()

// CutCompact splits src after the list that it starts with.
func CutCompact(src []byte) (list, rest []byte) {
	for at := 0; at < len(src); {
		tag := src[at]
		if size := compactSizes[tag%lastTag]; size != 0 {
			at += int(size)
		} else if tag%lastTag == compactObject {
			_, rest := cutFields(Borrow(src[at+1:]))
			at = len(src) - len(rest)
		} else {
			at = len(src) - len(Skip(Borrow(src[at+1:])))
		}
		if tag >= lastTag && at <= len(src) {
			return src[:at], src[at:]
		}
	}
	return src, nil
}

// cutFields reads what follows compactObject.
func cutFields(src string) (fields, rest string) {
	length, size := binary.Uvarint([]byte(src[:min(len(src), binary.MaxVarintLen64)]))
	if size <= 0 || length > uint64(len(src)-size) {
		return "", ""
	}
	return src[size:][:length], src[size:][length:]
}

// DecodeCompact gives each of some slots of a row the next value of a list, which it borrows from. It passes over
// those for NoSlot. Bytes that AppendCompact did not write give some values, never a panic.
func DecodeCompact(list string, slots []Slot, row []Value) (rest string) {
	var unwanted Value
	for _, slot := range slots {
		v := &unwanted
		if slot != NoSlot {
			v = &row[slot]
		}
		if list == "" {
			*v = Value{}
			continue
		}
		tag := list[0] % lastTag
		size := min(int(compactSizes[tag]), len(list))
		switch {
		case tag >= compactText:
			*v = TextOf(list[1:size])
		case tag >= compactDecimal && size >= 2:
			*v = Decimal(coefficientOf(list[2:size]), int(int8(list[1])))
		case tag >= compactInteger:
			*v = Int(coefficientOf(list[1:size]))
		case tag == compactObject:
			var fields string
			fields, list = cutFields(list[1:])
			*v = ObjectOf(fields)
		case tag == compactOther:
			*v, list = Decode(list[1:])
		default:
			*v = Value{}
		}
		list = list[size:]
	}
	return list
}

// CompactValues ranges over a list.
func CompactValues(list []byte) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		var row [1]Value
		for i, rest := 0, Borrow(list); rest != ""; i++ {
			rest = DecodeCompact(rest, []Slot{0}, row[:])
			if !yield(i, row[0]) {
				return
			}
		}
	}
}

// ExpandCompact writes the values of a list as Append does.
func ExpandCompact(dst, list []byte) []byte {
	for _, v := range CompactValues(list) {
		dst = Append(dst, v)
	}
	return dst
}

func coefficientOf(s string) int64 {
	zigzag := firstWord(s)
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}
