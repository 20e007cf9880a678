package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
)

func TestOnlyAPauseOrTheNextRecordEndsOneOnAPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pipe, writer := io.Pipe()
		go func() {
			for _, write := range []struct {
				after time.Duration
				text  string
			}{{0, "1 a\n"}, {1, " b\n"}, {1, " c\n2 d\n"}, {10, "3 e\n f"}, {10, "g\n4"}, {10, " h\n"}} {
				time.Sleep(write.after * time.Second)
				_, _ = io.WriteString(writer, write.text)
			}
			writer.CloseWithError(errors.New("stopped"))
		}()
		in := &dataflow.Input{Options: format.Options{FirstLine: regexp.MustCompile(`^\d`)}}
		r := &Reader{Files: Files{{Input: in, Format: format.Text, Bytes: -1}}, Eager: true, Stdin: pipe}
		defer r.Close()
		var got []string
		for start := time.Now(); ; {
			_, chunk, err := r.Next(nil)
			if err != nil {
				break
			}
			got = append(got, fmt.Sprint(time.Since(start), " ", string(chunk.Data)))
		}
		if want := []string{"2s 1 a\n b\n c\n", "4s 2 d\n", "24s 3 e\n fg\n", "32s 4 h\n"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
