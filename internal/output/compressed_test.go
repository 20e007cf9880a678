package output

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
)

// unpacked returns the whole lines that a compressed file holds so far, and whether its stream has ended.
func unpacked(t *testing.T, path string) (text string, whole bool) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	s := formats.NewSplitter(bytes.NewReader(data), path, format.Text, &format.Options{}, format.Limits{})
	defer s.Close()
	s.Eager()
	for {
		c, err := s.Next(nil)
		if err != nil {
			return text, errors.Is(err, io.EOF)
		}
		text += string(c.Data)
	}
}

func TestACompressedFileIsWholeOrAbsent(t *testing.T) {
	for _, path := range []string{"a.jsonl.gz", "a.jsonl.zst"} {
		enter(t, tree{})
		write(t, path, Options{}, "all", `{"a":1}`).Abort()
		wantTree(t, tree{})
		for want, rows := range map[string][]string{"": nil, "{\"a\":1}\n": {"all", `{"a":1}`}} {
			must(t, write(t, path, Options{}, rows...).Commit())
			if got, whole := unpacked(t, path); got != want || !whole {
				t.Errorf("%s holds %q, and is whole: %t", path, got, whole)
			}
		}
	}
}

func TestACompressedStreamShowsItsRowsAsTheyCome(t *testing.T) {
	for _, path := range []string{"a.gz", "a.zst"} {
		enter(t, tree{})
		w := write(t, path, Options{WriteOptions: format.WriteOptions{Stream: true}}, "all", `{"a":1}`)
		must(t, w.Flush())
		if got, whole := unpacked(t, path); got != "{\"a\":1}\n" || whole {
			t.Errorf("%s holds %q, and is whole: %t", path, got, whole)
		}
		must(t, w.Commit())
	}
}
