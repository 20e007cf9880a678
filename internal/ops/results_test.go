package ops_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func TestTheFormatOfResultsRejectsNoRecord(t *testing.T) {
	const rowBytes = 1 << 20
	results := &ops.Results{Shape: record.Shape{Object: record.NoSlot, Trailing: []record.Column{{Name: "s"}}}, Order: ops.NoPrefix(), Output: record.NoSlot}
	for _, encodedBytes := range []int{1, rowBytes + rowBytes/8} {
		encoded := bytes.Repeat([]byte{'x'}, encodedBytes)
		combiner := results.NewCombiner(&ops.TaskContext{EncodeRow: func(dst []byte, _ *record.Shape, _ []record.Value) []byte { return append(dst, encoded...) }})
		env := &expr.Env{Slots: []record.Value{record.TextOf(strings.Repeat("x", rowBytes))}}
		rows := 0
		for ; env.Err() == nil && rows < 1000; rows++ {
			combiner.Push(env)
		}
		if rows != expr.MaxRowsSize/rowBytes || !errors.Is(env.Err(), expr.ErrRowsTooLarge) {
			t.Errorf("with %d bytes a row, row %d gave the error %v", encodedBytes, rows, env.Err())
		}
	}
}
