package embedded

import (
	"slices"
	"strconv"
	"testing"
)

const conversation = "CONNECT {\"name\":\"PUB x 1\"}\r\nSUB a 1\r\nPUB a 9\r\nPUB b 0\r\n\r\nPUB acked _INBOX.1 2\r\nhi\r\nPING\r\n" +
	"hpub\tc  12 12\r\nNATS/1.0\r\n\r\n\r\nHPUB acked _INBOX.2 12 12\r\nNATS/1.0\r\n\r\n\r\nPUB _INBOX.3 0\r\n\r\nPUB $JS.ACK.x 0\r\n\r\nPUB d 0\r\n\r\n"

func TestPlainPublishesAreFoundWhereverChunksEnd(t *testing.T) {
	for size := 1; size <= len(conversation); size++ {
		var scanner publishScanner
		var all plainPublishes
		for chunk := range slices.Chunk([]byte(conversation), size) {
			found := scanner.scan(chunk)
			all.subjects, all.weight = append(all.subjects, found.subjects...), all.weight+found.weight
		}
		if !slices.Equal(all.subjects, []string{"a", "c", "d"}) || all.weight != 3*leastWeight {
			t.Fatalf("chunks of %d: %+v", size, all)
		}
	}
}

func FuzzPublishScanner(f *testing.F) {
	f.Add([]byte(conversation), uint8(7))
	f.Add([]byte("PUB a -1\r\nPUB a 9223372036854775807\r\nPUB\r\n"), uint8(0))
	f.Fuzz(func(t *testing.T, sent []byte, size uint8) {
		var whole, pieces publishScanner
		weight := whole.scan(sent).weight
		for chunk := range slices.Chunk(sent, int(size)+1) {
			weight -= pieces.scan(chunk).weight
		}
		if weight != 0 {
			t.Errorf("the weights differ by %d", weight)
		}
	})
}

func TestManySubjectsGiveWayToWildcards(t *testing.T) {
	d := newDropDetector()
	for n := range 10 * mostSubjects {
		d.published([]string{"hits." + strconv.Itoa(n)})
	}
	d.refused("HITS", "full")
	if _, subjects := d.recent(); len(subjects) != mostSubjects+1 || !slices.Contains(subjects, "hits.>") {
		t.Errorf("%d subjects are kept", len(subjects))
	}
}
