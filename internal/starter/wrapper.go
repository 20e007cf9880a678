package starter

import (
	"slices"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// element is what the job calls an element of a list that wraps the records.
const element = "item"

// maxWrapperDepth bounds the objects around such a list, and the lists around each other.
const maxWrapperDepth = 6

// list is the objects of a list at a path.
type list struct {
	path    []string
	objects []record.Value
}

// unwrap returns the records that a document such as {"data": [...]} holds, and notes where they are.
func (s *Sample) unwrap(records []record.Value, name format.Name) []record.Value {
	for len(s.lists) < maxWrapperDepth {
		var lists []list
		for _, r := range records {
			if found := longestList(nil, r); found.objects != nil {
				lists = append(lists, found)
			}
		}
		if len(lists) != 1 {
			break
		}
		alone, outnumbers := len(records) == 1, len(lists[0].objects) > len(records)
		// The root of XML may have a few other children beside the one that holds the records.
		if wraps := alone && (s.lists == nil || outnumbers) || name == format.XML && s.lists == nil && outnumbers; !wraps {
			break
		}
		s.lists, records = append(s.lists, lists[0].path), lists[0].objects
	}
	return records[:min(len(records), maxRecords)]
}

// longestList looks for lists of objects in an object that lies at a path.
func longestList(at []string, object record.Value) (longest list) {
	for name, v := range object.Fields() {
		found := list{path: append(slices.Clip(at), name)}
		switch {
		case name == "" || len(name) > maxNameBytes:
		case v.Kind() == record.Object && len(found.path) < maxWrapperDepth:
			found = longestList(found.path, v)
		default:
			for member := range v.Elements() {
				if member.Kind() == record.Object {
					found.objects = append(found.objects, member)
				}
			}
		}
		if len(found.objects) > len(longest.objects) {
			longest = found
		}
	}
	return longest
}
