package model

import (
	"fmt"
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/ops"
	"pgregory.net/rapid"
)

// The bucket has objects, values that are none, and no key for some records. The lookup stands in a lane, or after a step that remembers.
func TestALookupInABucketAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const keys, notAnObject = 8, -1
		var bucket ops.BucketBuilder
		values := map[int]int{}
		for range below(t, 20, "changes") {
			key := below(t, keys, "key")
			switch value := below(t, 10, "value"); value {
			case 0:
				delete(values, key)
				bucket.Delete(fmt.Sprint("k", key))
			case 1:
				values[key] = notAnObject
				bucket.Put(fmt.Sprint("k", key), []byte("[1]"))
			default:
				values[key] = value
				bucket.Put(fmt.Sprint("k", key), fmt.Appendf(nil, `{"found":%d}`, value))
			}
		}
		steps := []string{"lookup: {kv: things, value: k}", "dedupe: id"}
		dedupesFirst := oneIn(t, 2, "dedupe first")
		if dedupesFirst {
			slices.Reverse(steps)
		}

		text, seen, rejects := "n,id,k\n", map[int]bool{}, 0
		var want []string
		for n := range 1 + below(t, 300, "records") {
			id, key := below(t, 200, "id"), below(t, keys, "key")
			text += fmt.Sprintf("%d,%d,k%d\n", n, id, key)
			switch {
			case dedupesFirst && seen[id]:
			case values[key] == notAnObject:
				rejects, seen[id] = rejects+1, seen[id] || dedupesFirst
			case !seen[id]:
				want, seen[id] = append(want, describeRow("all", fmt.Sprintf(`{"n":%d,"x":%d}`, n, values[key]))), true
			}
		}
		s := drawSetting(t)
		s.buckets = ops.BucketViews{"things": bucket.Snapshot()}
		job := fmt.Sprintf("steps:\n- %s\n- %s\n- select: [n, {x: 'found ?? 0'}]", steps[0], steps[1])
		got := s.runBatch(t, load(t, job), []input{{files: []file{{name: "in.csv", text: text}}}})
		same(t, "the rows", got.rows, want)
		if len(got.rejects) != rejects {
			t.Fatalf("the rejects are %q, want %d", got.rejects, rejects)
		}
	})
}
