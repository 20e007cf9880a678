package steps

import (
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// PreferLookupFiles makes a lookup that has both a file and a bucket the lookup of that file alone.
func (kinds Kinds) PreferLookupFiles() {
	kinds.Find("lookup").ResolveMap = func(s *resolve.Step, rows *resolve.Rows) { resolveLookup(s, rows, true) }
}

// BucketOf returns the name of the KV bucket that a node reads, if it reads one.
func BucketOf(n *plan.Node) (name string, reads bool) {
	if n.Kind != "lookup" {
		return "", false
	}
	return n.Args.Text("bucket")
}

func buildBucketLookup(b *Builder) *ops.BucketLookup {
	return &ops.BucketLookup{Bucket: b.Args["bucket"].Text, Key: b.Vectors("key")[0], Known: b.Args["known"].Texts, Omitted: b.Args["omitted"].Texts,
		Taken: b.Args["taken"].Texts, Slot: b.Slot("to"), Check: int(b.Args["check"].Number)}
}

// resolveBucketLookup takes only the columns of a file, so that the rows are those that the file would give.
// Its nodes lack arguments that a file's have, so a release that knows no buckets cannot build them.
func resolveBucketLookup(s *resolve.Step, rows *resolve.Rows, value *expr.Node) {
	bucket, slot := s.Args["kv"].Text, rows.NewSlot()
	args := plan.Args{"bucket": {Text: bucket}, "key": plan.Values(value), "taken": {Texts: rows.Names()}, "to": plan.Writes(slot),
		"check": watchLookup(s, rows, "the bucket "+bucket)}
	if s.Args.Has("file") {
		_, columns, _ := lookupTable(s, (*ops.TableBuilder).Header) // a mistake has been noted, and the rows may have any field
		args["known"], args["omitted"] = plan.Arg{Texts: columns}, plan.Arg{Texts: []string{s.Args["key"].Text}}
	}
	rows.Add(s.Kind, args)
	s.CountStage(rows)
	if rows.Open == nil {
		rows.Leading, rows.Trailing, rows.Open = slices.Concat(rows.Leading, rows.Trailing), nil, resolve.Object(slot)
		return
	}
	open := &bucketExtended{trailing: rows.Trailing, source: rows.Open, added: slot, slot: rows.NewSlot()}
	rows.Trailing, rows.Open = nil, open
	open.taken = rows.Names()
}

// bucketExtended is a record with the fields of a bucket's value, which may have any names.
type bucketExtended struct {
	// trailing and source are the record's own fields, and taken the names that the rows have besides.
	trailing []record.Column
	source   resolve.OpenRecord
	taken    []string
	// added has the value's fields as an object, and slot the whole record, once that has been asked for.
	added, slot record.Slot
}

func (e *bucketExtended) Read(rows *resolve.Rows, r resolve.Request, readings [][]string) ([]*expr.Node, error) {
	own := rows.With(e.trailing, e.source)
	var added []*expr.Node
	for _, path := range readings {
		switch {
		case strings.HasPrefix(path[0], ops.LookupPrefix):
			// Which field has this name depends on all the others.
			added = append(added, expr.Slot(e.Whole(rows), path...))
		case len(r.Path) == 1:
			// The record's own field is read first anyway.
			added = append(added, expr.Slot(e.added, path...))
		default:
			added = append(added, unlessTaken(own, path[0], expr.Slot(e.added, path...)))
		}
	}
	r.Needed = false
	if value, err := own.Field(r); err == nil {
		added = slices.Insert(added, 0, value)
	}
	return added, nil
}

func (e *bucketExtended) Whole(rows *resolve.Rows) record.Slot {
	return rows.Fill(e.slot, func() {
		rows.Add("lookup", plan.Args{"record": plan.Reads(rows.With(e.trailing, e.source).Shape()),
			"added": plan.Reads(record.Shape{Object: e.added}), "taken": {Texts: e.taken}, "to": plan.Writes(e.slot)})
	})
}
