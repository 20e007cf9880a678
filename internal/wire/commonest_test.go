package wire

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTheCommonestIsFoundAmongManyAndIsNotOvercounted(t *testing.T) {
	var all Commonest
	for commit := range uint64(100) {
		var own Commonest
		for i := range uint64(20) {
			own.Add(Counted{Key: 1000 + 20*commit + i, Text: fmt.Sprint(i, strings.Repeat("é", 500)), Count: 1})
			if i%3 == 0 && commit >= 10 {
				own.Add(Counted{Key: 1, Text: "common", Count: 1})
			}
		}
		all.Merge(own)
	}
	sorted := all.Sorted()
	if top := sorted[0]; len(all) != MaxCommonest || top.Text != "common" || top.Count > 90*7 || top.Count < 85*7 {
		t.Errorf("of %d, the commonest is %+v", len(all), top)
	}
	if text := sorted[1].Text; len(text) > maxCountedBytes || !utf8.ValidString(text) {
		t.Errorf("a text is %q", text)
	}
}
