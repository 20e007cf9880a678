package wire

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func TestFramesJoinToTheirBlock(t *testing.T) {
	var joiner Joiner
	for size := range 12 {
		for frameBytes := 1; frameBytes < 6; frameBytes++ {
			want := []byte("abcdefghijkl")[:size]
			frames := slices.Collect(Frames(Version, want, frameBytes))
			if len(frames) != FrameCount(size, frameBytes) {
				t.Errorf("%d bytes by %d make %d frames, and FrameCount says %d", size, frameBytes, len(frames), FrameCount(size, frameBytes))
			}
			for i, frame := range frames {
				got, whole, err := joiner.Add(frame)
				if err != nil || len(frame) > frameHeadBytes+frameBytes || whole != (i == len(frames)-1) || whole && !bytes.Equal(got, want) {
					t.Errorf("%d bytes by %d, frame %x: got %q, %t, %v", size, frameBytes, frame, got, whole, err)
				}
			}
		}
	}
}

func FuzzJoiner(f *testing.F) {
	frames := slices.Collect(Frames(Version, []byte("abcde"), 3))
	f.Add(frames[0], frames[1])
	f.Add(frames[1], frames[0][:frameHeadBytes])
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var joiner Joiner
		var want []byte
		for _, frame := range [][]byte{first, second} {
			got, whole, err := joiner.Add(frame)
			if err != nil {
				if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
					t.Fatal(err)
				}
				return
			}
			want = append(want, frame[frameHeadBytes:]...)
			if whole {
				if !bytes.Equal(got, want) {
					t.Fatalf("got %x, want %x", got, want)
				}
				want = nil
			}
		}
	})
}
