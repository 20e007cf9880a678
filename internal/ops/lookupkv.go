package ops

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// BucketLookup puts in a slot an object with the fields of a key's value, and nulls for the bucket's other fields.
type BucketLookup struct {
	Bucket string
	Key    expr.Vector
	// Known are fields that come first, whether or not any value has them. Omitted are left out.
	Known, Omitted []string
	// Taken are the names that all records have already.
	Taken []string
	Slot  record.Slot
	// Check notes whether any key has been found.
	Check int

	// layout is the last that any task has needed.
	layout atomic.Pointer[bucketLayout]
}

// bucketLayout is what the objects of a lookup have, for some columns.
type bucketLayout struct {
	columns *bucketColumns
	// fields are the names in a value, and names those in the object.
	fields, names []string
	// encoded is the encoding of names, if none differs from its field.
	encoded string
	// nulls has the encoded fields for a key that is not found.
	nulls string
}

// Step is the Step for one row at a time.
func (l *BucketLookup) Step(next Run) Run {
	return func(e *Env) {
		if e.Retracts {
			// A Settle follows, which knows what the row has found.
			e.Slots[l.Slot] = record.Value{}
		} else {
			l.fill(e, l.view(e))
		}
		next(e)
	}
}

// BulkStep is the Step for all kept rows of the Bulk.
func (l *BucketLookup) BulkStep(next Run) Run {
	return func(e *Env) {
		bucket, bytes := l.view(e), 0
		for _, i := range e.Bulk.Kept {
			e.Seek(i, 0)
			l.fill(e, bucket)
			bytes += e.Slots[l.Slot].Size()
			if bytes > maxBulkBytes {
				e.Fail(expr.ErrCannotHold)
				return
			}
		}
		next(e)
	}
}

func (l *BucketLookup) view(e *Env) *Bucket {
	bucket := e.Buckets[l.Bucket]
	if bucket == nil {
		panic("a task runs a lookup with no view of the bucket " + l.Bucket)
	}
	return bucket
}

func (l *BucketLookup) fill(e *Env, bucket *Bucket) {
	key := l.Key.Value(&e.Env)
	value, found := bucket.find(e, key)
	if value.fault != "" {
		e.Fail(fmt.Errorf("the value of the key %q in the bucket %s is no JSON object: %s", e.scratch, l.Bucket, value.fault))
	}
	if finding := &e.Findings[l.Check]; finding.Seen&expr.SawMatch == 0 {
		e.scratch = record.Append(e.scratch[:0], key)
		noteMatch(&e.Env, l.Check, Left, e.scratch, found)
		if smallest, _, has := bucket.values.Min(); has {
			e.scratch = record.AppendName(e.scratch[:0], smallest)
			finding.Missed(int(Right), e.scratch)
		}
	}
	e.Slots[l.Slot] = l.layoutFor(bucket.columns, value).object(e, value)
}

// find tries v as it is spelled, and a number in its shortest spelling too. It leaves the key that it finds in e.scratch.
func (b *Bucket) find(e *Env, v record.Value) (value bucketValue, found bool) {
	switch v.Kind() {
	case record.Null, record.Object:
		return value, false
	case record.List:
		return b.findParts(e, v)
	}
	value, found = b.findSpelled(e, v)
	if shortest := v.Shortest(); !found && shortest != v {
		return b.findSpelled(e, shortest)
	}
	return value, found
}

// findSpelled tries a value's text as the key, and then that text escaped.
func (b *Bucket) findSpelled(e *Env, v record.Value) (value bucketValue, found bool) {
	e.scratch = record.AppendText(e.scratch[:0], v)
	if value, found = b.values.Get(record.Borrow(e.scratch)); found {
		return value, true
	}
	plain := len(e.scratch)
	if e.scratch = escapeFrom(e.scratch, 0); len(e.scratch) == plain {
		return value, false
	}
	return b.values.Get(record.Borrow(e.scratch))
}

// findParts takes a list's elements, each escaped, for the parts of a key.
func (b *Bucket) findParts(e *Env, list record.Value) (bucketValue, bool) {
	e.scratch = e.scratch[:0]
	for part := range list.Elements() {
		start := len(e.scratch)
		e.scratch = append(escapeFrom(record.AppendText(e.scratch, part.AsKey()), start), '.')
	}
	e.scratch = e.scratch[:max(len(e.scratch)-1, 0)]
	return b.values.Get(record.Borrow(e.scratch))
}

// escapeFrom replaces the end of a buffer by that text as a part of a key.
func escapeFrom(buffer []byte, start int) []byte {
	end := len(buffer)
	buffer = wire.AppendKeyPart(buffer, record.Borrow(buffer[start:end]))
	return append(buffer[:start], buffer[end:]...)
}

func (l *BucketLookup) layoutFor(columns *bucketColumns, value bucketValue) *bucketLayout {
	if columns.tooMany {
		return l.newLayout(&bucketColumns{names: appendFieldNames(nil, record.ObjectOf(value.fields))})
	}
	layout := l.layout.Load()
	if layout == nil || layout.columns != columns {
		layout = l.newLayout(columns)
		l.layout.Store(layout)
	}
	return layout
}

func (l *BucketLookup) newLayout(columns *bucketColumns) *bucketLayout {
	layout := &bucketLayout{columns: columns, fields: slices.Clone(l.Known)}
	for _, name := range columns.names {
		if !slices.Contains(l.Known, name) && !slices.Contains(l.Omitted, name) {
			layout.fields = append(layout.fields, name)
		}
	}
	layout.names = (&Namer{plain: layout.fields}).Append(nil, func(name string) bool { return slices.Contains(l.Taken, name) })
	var encoded, nulls []byte
	for _, name := range layout.names {
		encoded, nulls = record.AppendName(encoded, name), record.AppendField(nulls, name, record.NullValue())
	}
	layout.nulls = string(nulls)
	if slices.Equal(layout.names, layout.fields) {
		layout.encoded = string(encoded)
	}
	return layout
}

func (y *bucketLayout) object(e *Env, value bucketValue) record.Value {
	own := record.ObjectOf(value.fields)
	switch {
	case value.fields == "":
		return record.ObjectOf(y.nulls)
	case record.HasNames(value.fields, y.encoded):
		return own
	}
	e.scratch = e.scratch[:0]
	for i, field := range y.fields {
		e.scratch = record.AppendField(e.scratch, y.names[i], own.Field(field))
	}
	return record.ObjectOf(e.Keep(e.scratch))
}

func appendFieldNames(names []string, object record.Value) []string {
	for name := range object.Fields() {
		names = append(names, name)
	}
	return names
}
