package embedded

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"
)

func TestWritesDuringASendGoOutTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, sends := newOutbox(), make(chan string)
		go func() {
			defer close(sends)
			o.drain(func(output []byte) { sends <- string(output) })
		}()
		for _, text := range []string{"a", "b", "c"} {
			_, _ = o.Write([]byte(text)) // it never fails
			synctest.Wait()
		}
		o.close()
		var got []string
		for output := range sends {
			got = append(got, output)
		}
		if want := []string{"a", "bc"}; !slices.Equal(got, want) {
			t.Errorf("sent %q, want %q", got, want)
		}
	})
}

func TestAFullOutboxHoldsUpTheServerAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOutbox()
		var written, sent bytes.Buffer
		go func() {
			defer o.close()
			for n := range 3 * outboxBytes / chunkBytes {
				chunk := bytes.Repeat([]byte{byte(n)}, chunkBytes)
				_, _ = o.Write(chunk) // it never fails
				written.Write(chunk)
			}
		}()
		synctest.Wait()
		if written.Len() != outboxBytes {
			t.Errorf("it has taken %d bytes, and has room for %d", written.Len(), outboxBytes)
		}
		o.drain(func(output []byte) { sent.Write(output) })
		if sent.Len() != 3*outboxBytes || !bytes.Equal(sent.Bytes(), written.Bytes()) {
			t.Errorf("%d bytes were sent, which are not the %d that were written", sent.Len(), written.Len())
		}
	})
}
