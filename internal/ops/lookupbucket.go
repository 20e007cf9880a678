package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/btree"

	"github.com/riffle/riffle/internal/format/json"
	"github.com/riffle/riffle/internal/record"
)

// What a BucketBuilder takes for a key, and for a field at one position, besides their text.
const (
	bucketKeyBytes   = 128
	bucketFieldBytes = 64
)

// Bucket is what a KV bucket held at one moment. It never changes, so tasks share it.
type Bucket struct {
	values *btree.Map[string, bucketValue]
	// columns is the same pointer for as long as the names are the same.
	columns *bucketColumns
}

// bucketValue has the encoded fields of a JSON object, or else says what the value is instead.
type bucketValue struct{ fields, fault string }

// bucketColumns are the fields that a bucket's values have between them.
type bucketColumns struct {
	names []string
	// tooMany is set, with no names, if they are more than a table may have.
	tooMany bool
}

// BucketViews are the buckets as one task sees them, by name. They change only between its records.
type BucketViews map[string]*Bucket

// BucketBuilder follows the changes of a bucket. The zero BucketBuilder is empty, and is for one goroutine.
type BucketBuilder struct {
	values btree.Map[string, bucketValue]
	// fields counts the values that have each field at each position.
	fields map[fieldPosition]int
	bytes  int64
	reader json.ValueReader
	// snapshot is nil after a change, and columns after one in the keys of fields.
	snapshot *Bucket
	columns  *bucketColumns
}

type fieldPosition struct {
	name     string
	position int
}

// Put sets a key, which it keeps, to any bytes. Those that are no JSON object reject the records that find them.
func (b *BucketBuilder) Put(key string, data []byte) {
	value := b.parse(data)
	b.count(key, value, 1)
	if old, replaced := b.values.Set(key, value); replaced {
		b.count(key, old, -1)
	}
}

// Delete removes a key, if it is there.
func (b *BucketBuilder) Delete(key string) {
	if old, deleted := b.values.Delete(key); deleted {
		b.count(key, old, -1)
	}
}

// Bytes returns about how much memory it takes.
func (b *BucketBuilder) Bytes() int64 { return b.bytes }

func (b *BucketBuilder) parse(data []byte) bucketValue {
	if len(data) == 0 {
		return bucketValue{fault: "it is empty"}
	}
	if !utf8.Valid(data) {
		return bucketValue{fault: "it is not valid UTF-8"}
	}
	switch v, err := b.reader.Read(record.Borrow(data)); {
	case err != nil:
		return bucketValue{fault: err.Error()}
	case v.Kind() != record.Object:
		return bucketValue{fault: fmt.Sprint("it is ", v.Kind().WithArticle())}
	default:
		return bucketValue{fields: strings.Clone(v.Str())}
	}
}

// count adds a value to the totals, or with a sign of -1 takes it away.
func (b *BucketBuilder) count(key string, value bucketValue, sign int) {
	if b.fields == nil {
		b.fields = map[fieldPosition]int{}
	}
	b.snapshot = nil
	b.bytes += int64(sign * (bucketKeyBytes + len(key) + len(value.fields) + len(value.fault)))
	position := 0
	for name := range record.ObjectOf(value.fields).Fields() {
		// An assignment replaces the map's key, which must not keep a whole value alive.
		field := fieldPosition{strings.Clone(name), position}
		position++
		before := b.fields[field]
		b.fields[field] = before + sign
		if before+sign == 0 {
			delete(b.fields, field)
		}
		if before == 0 || before+sign == 0 {
			b.columns = nil
			b.bytes += int64(sign * (bucketFieldBytes + len(name)))
		}
	}
}

// Snapshot returns the bucket as it is now. Later changes copy only the parts of it that they touch.
func (b *BucketBuilder) Snapshot() *Bucket {
	if b.columns == nil {
		b.columns = b.findColumns()
	}
	if b.snapshot == nil {
		b.snapshot = &Bucket{values: b.values.Copy(), columns: b.columns}
	}
	return b.snapshot
}

// findColumns orders fields by the last position that each has, so that nodes agree however they came by the values.
func (b *BucketBuilder) findColumns() *bucketColumns {
	last := map[string]int{}
	for field := range b.fields {
		last[field.name] = max(last[field.name], field.position)
		if len(last) > maxTableColumns {
			return &bucketColumns{tooMany: true}
		}
	}
	return &bucketColumns{names: slices.SortedFunc(maps.Keys(last), func(x, y string) int {
		return cmp.Or(cmp.Compare(last[x], last[y]), strings.Compare(x, y))
	})}
}
