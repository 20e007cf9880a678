package ops_test

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func TestPartitionByValue(t *testing.T) {
	newChain(ops.PartitionByValue(first, compile("x"))).gives(t, map[string]string{
		`"../a b"`: "(../a b)", "1.10": "(1.10)", "true": "(true)", "null": "(null)", `[1, "a"]`: `([1,"a"])`,
	})
}

func TestLongOutputNameRejectsTheRecord(t *testing.T) {
	c, name := newChain(ops.PartitionByValue(first, compile("x"))), strings.Repeat("é", ops.MaxOutputNameBytes/2)
	if got := c.send(record.TextOf(name)); got != "("+name+")" {
		t.Errorf("a name at the limit gives %s", got)
	}
	if got := c.send(record.TextOf(name + "a")); !strings.HasSuffix(got, "longer than the limit of 128 bytes") {
		t.Errorf("a name past the limit gives %s", got)
	}
}

func TestPartitionByRange(t *testing.T) {
	newChain(ops.PartitionByRange(first, x, []expr.Eval{compile("x <= 20"), compile("x <= 30")})).gives(t, map[string]string{
		"-1": "(part-00000)", "20.0": "(part-00000)", "20.01": "(part-00001)", `"30"`: "(part-00001)", "31": "(part-00002)", "null": "(null)",
	})
}

func TestBinSendsARecordToEveryOutputThatWantsIt(t *testing.T) {
	newChain(ops.Bin(first, []string{"big", "even"}, []expr.Eval{compile("x > 5"), compile("x % 2 == 0")})).gives(t, map[string]string{
		"8": "(big)(even)", "7": "(big)", "2": "(even)", "1": "", "null": "",
	})
}
