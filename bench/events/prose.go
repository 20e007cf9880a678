package events

import (
	"bufio"
	"io"
	"math/rand/v2"
)

// WriteProse writes made-up words, as skewed as a language's, in sentences of ten. Each sentence
// is the field `line` of a line of JSON.
func WriteProse(w io.Writer, words int) error {
	const (
		wordsPerLine = 10
		vocabulary   = 100_000
		consonants   = "bdfgklmnprstvz"
		vowels       = "aeiou"
	)
	out := bufio.NewWriterSize(w, 1<<20)
	ranks := rand.NewZipf(rand.New(rand.NewPCG(seed, seed)), 1.1, 2, vocabulary)
	var line []byte
	for ; words > 0; words -= wordsPerLine {
		line = append(line[:0], `{"line":"`...)
		first := len(line)
		for range min(words, wordsPerLine) {
			for n := int(ranks.Uint64()) + 1; n > 0; n /= len(consonants) * len(vowels) {
				line = append(line, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
			}
			line = append(line, ' ')
		}
		line[first] -= 'a' - 'A'
		line = append(line[:len(line)-1], ".\"}\n"...)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
